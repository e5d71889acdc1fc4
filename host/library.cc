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
#include "host/host.h"

namespace berth {
namespace {

absl::Status CheckStamp(std::string_view bytes, std::string_view plugin) {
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
  if (words[3] != plugin)
    return Invalid("it holds the plugin {}, not {}", Quoted(words[3]), Quoted(plugin));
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
absl::StatusOr<PluginType> OpenLibrary(const std::string& plugin, std::string_view bytes) {
  if (!IsWhole(bytes)) return Invalid("it is cut short");
  const int copy = memfd_create(plugin.c_str(), MFD_CLOEXEC);
  if (copy < 0 || write(copy, bytes.data(), bytes.size()) != std::ssize(bytes))
    return Invalid("cannot copy it to memory: {}", std::generic_category().message(errno));
  void* library = dlopen(fmt::format("/proc/self/fd/{}", copy).c_str(), RTLD_NOW | RTLD_LOCAL);
  const void* entry = library != nullptr ? dlsym(library, "berth_plugin_library") : nullptr;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
  if (entry == nullptr) return Invalid("{}", dlerror());
  PluginType type = static_cast<const PluginLibrary*>(entry)->type();
  type.origin = Origin::kBerth;
  return type;
}

}  // namespace

absl::StatusOr<PluginType> LoadLibrary(const std::string& plugin,
                                       const std::filesystem::path& path) {
  struct Loaded {
    std::filesystem::path path;
    uint64_t hash = 0;
    PluginType type;
  };
  struct Libraries {
    Mutex mutex;
    std::map<std::string, Loaded> by_plugin ABSL_GUARDED_BY(mutex);
  };
  static auto& libraries = *new Libraries;

  BERTH_ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  BERTH_RETURN_IF_ERROR(Within(path.string(), CheckStamp(bytes, plugin)));
  const MutexLock lock(libraries.mutex);
  std::map<std::string, Loaded>& loaded = libraries.by_plugin;
  if (const auto known = loaded.find(plugin); known != loaded.end()) {
    if (known->second.hash == StableHash(bytes)) return known->second.type;
    if (known->second.path == path) {
      Log(LogLevel::kWarning, "kept the loaded build of a plugin",
          {{"plugin", plugin}, {"advice", "restart Berth to replace it"}});
      return known->second.type;
    }
    return Invalid("{}: another build of {} is loaded; restart Berth to replace it", path.string(),
                   plugin);
  }
  BERTH_ASSIGN_OR_RETURN(PluginType type, Within(path.string(), OpenLibrary(plugin, bytes)));
  loaded[plugin] = {path, StableHash(bytes), type};
  return type;
}

}  // namespace berth
