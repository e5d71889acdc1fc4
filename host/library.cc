#include "host/library.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "base/file.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/text.h"
#include "host/guarded_strategy.h"
#include "host/host.h"

namespace berth {
namespace {

// `role` is "plugin" or "strategy".
absl::Status CheckStamp(std::string_view bytes, std::string_view role, std::string_view plugin) {
  constexpr std::string_view kLead = "berth-sdk ";
  const size_t start = bytes.find(kLead);
  const std::vector<std::string_view> words =
      start == std::string_view::npos
          ? std::vector<std::string_view>()
          : Split(bytes.substr(start, bytes.find('\0', start) - start), " ");
  if (words.size() != 4 || !bytes.starts_with("\177ELF"))
    return Invalid("it is not a Berth plugin; build it with berth_add_plugin()");
  if (words[1] != SdkVersion()) {
    return Invalid(
        "it was built for SDK {}, and this Berth has SDK {}; build it again against this one",
        Printable(words[1]), SdkVersion());
  }
  if (words[2] != role) return Invalid("it holds a {}, not a {}", Printable(words[2]), role);
  if (words[3] != plugin)
    return Invalid("it holds the {} {}, not {}", role, Quoted(words[3]), Quoted(plugin));
  return absl::OkStatus();
}

// A linker puts the table of sections last, so a truncated file lacks it.
bool IsWhole(std::string_view bytes) {
  Elf64_Ehdr header{};
  std::memcpy(&header, bytes.data(), std::min(sizeof header, bytes.size()));
  return header.e_shoff <= bytes.size() &&
         size_t{header.e_shnum} * header.e_shentsize <= bytes.size() - header.e_shoff;
}

// Loads a copy in memory, so that overwriting the file cannot crash Berth. The descriptor stays
// open, because dlopen would take another library with the same path for this one.
absl::StatusOr<const void*> OpenLibrary(std::string_view role, const std::string& plugin,
                                        std::string_view bytes) {
  if (!IsWhole(bytes)) return Invalid("it is cut short");
  const int copy = memfd_create(plugin.c_str(), MFD_CLOEXEC);
  if (copy < 0 || write(copy, bytes.data(), bytes.size()) != std::ssize(bytes))
    return Invalid("cannot copy it to memory: {}", std::generic_category().message(errno));
  const std::string symbol = fmt::format("berth_{}_library", role);
  void* library = dlopen(fmt::format("/proc/self/fd/{}", copy).c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* entry = library != nullptr ? dlsym(library, symbol.c_str()) : nullptr;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (entry == nullptr) return Invalid("{}", dlerror());
  return entry;
}

// Returns what the library exports.
absl::StatusOr<const void*> LoadOnce(std::string_view role, const std::string& plugin,
                                     const std::filesystem::path& path) {
  struct Loaded {
    std::filesystem::path path;
    uint64_t hash = 0;
    const void* entry = nullptr;
  };
  struct Libraries {
    Mutex mutex;
    std::map<std::string, Loaded> by_role_and_name ABSL_GUARDED_BY(mutex);
  };
  static auto& libraries = *new Libraries;

  BERTH_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  BERTH_RETURN_IF_ERROR(Within(path.string(), CheckStamp(bytes, role, plugin)));
  const MutexLock lock(libraries.mutex);
  std::map<std::string, Loaded>& loaded = libraries.by_role_and_name;
  const std::string key = fmt::format("{} {}", role, plugin);
  if (const auto known = loaded.find(key); known != loaded.end()) {
    if (known->second.hash == StableHash(bytes)) return known->second.entry;
    if (known->second.path == path) {
      Log(LogLevel::kWarning, "kept the loaded build of a plugin",
          {{"plugin", plugin}, {"advice", "restart Berth to replace it"}});
      return known->second.entry;
    }
    return Invalid("{}: another build of {} is loaded; restart Berth to replace it", path.string(),
                   plugin);
  }
  BERTH_ASSIGN_OR_RETURN(const void* entry,
                         Within(path.string(), OpenLibrary(role, plugin, bytes)));
  loaded[key] = {path, StableHash(bytes), entry};
  return entry;
}

}  // namespace

absl::StatusOr<PluginType> LoadLibrary(const std::string& plugin,
                                       const std::filesystem::path& path) {
  BERTH_ASSIGN_OR_RETURN(const void* entry, LoadOnce("plugin", plugin, path));
  PluginType type = static_cast<const PluginLibrary*>(entry)->type();
  type.origin = Origin::kBerth;
  return type;
}

absl::Status LoadStrategy(const std::string& name, const std::filesystem::path& path) {
  // Policies may spell a strategy in any case.
  for (const auto& [known, type] : StrategyTypes()) {
    if (EqualsIgnoringCase(known, name) && (known != name || !IsGuarded(type)))
      return Invalid("name: there is a strategy {} already; give yours another name", known);
  }
  BERTH_ASSIGN_OR_RETURN(const void* entry, Within("library", LoadOnce("strategy", name, path)));
  if (!StrategyTypes().contains(name))
    RegisterStrategy(name, Guarded(static_cast<const StrategyLibrary*>(entry)->type()));
  return absl::OkStatus();
}

}  // namespace berth
