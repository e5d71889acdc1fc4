#include "host/library.h"

#include <dlfcn.h>

#include <map>
#include <mutex>

#include "base/file.h"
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

absl::StatusOr<PluginType> OpenLibrary(const std::filesystem::path& path) {
  // With a slash in it, the name is not looked for on the linker's path.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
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
    uint64_t hash = 0;
    PluginType type;
  };
  static std::mutex mutex;
  static auto& loaded = *new std::map<std::string, Loaded>;

  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  RETURN_IF_ERROR(Within(path.string(), CheckStamp(bytes, plugin)));
  const std::lock_guard lock(mutex);
  if (const auto known = loaded.find(plugin); known != loaded.end()) {
    if (known->second.hash == StableHash(bytes)) return known->second.type;
    return Invalid("{}: another build of {} is loaded; restart Berth to replace it", path.string(),
                   plugin);
  }
  ASSIGN_OR_RETURN(PluginType type, OpenLibrary(path));
  loaded[plugin] = {StableHash(bytes), type};
  return type;
}

}  // namespace berth
