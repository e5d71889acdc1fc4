#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "plugins/api/plugin.h"

namespace google::protobuf {
class Message;
}

namespace berth {

enum class Origin : uint8_t {
  kBerth,
  // A port of a kube-scheduler plugin. Every profile runs its filter, and advise mode
  // leaves its score to kube-scheduler.
  kStock,
};

struct PluginType {
  Origin origin = Origin::kBerth;
  // An empty message of the type that `create` takes; null if the plugin has no arguments.
  const google::protobuf::Message& (*default_args)() = nullptr;
  // Errors start with the argument's name.
  std::function<absl::StatusOr<std::unique_ptr<Plugin>>(const google::protobuf::Message*)> create;

  // `create` is absl::StatusOr<std::unique_ptr<P>>(const Args&).
  template <typename Args, typename Create>
  static PluginType Taking(Create create, Origin origin = Origin::kBerth) {
    return {.origin = origin,
            .default_args = []() -> const google::protobuf::Message& {
              return Args::default_instance();
            },
            .create = [create](const google::protobuf::Message* args)
                -> absl::StatusOr<std::unique_ptr<Plugin>> {
              return create(args != nullptr ? static_cast<const Args&>(*args)
                                            : Args::default_instance());
            }};
  }

  // For a plugin without arguments, which is then just its Prepare.
  static PluginType Of(absl::StatusOr<Stages> (*prepare)(const CycleInput&), Origin origin);
};

// Filled before main, and not changed after.
const std::map<std::string, PluginType, std::less<>>& PluginTypes();

bool RegisterPlugin(std::string name, PluginType type);

// The one thing that a plugin's library exports. Berth finds the stamp in the file, so a library
// for another SDK is refused before it is loaded.
struct PluginLibrary {
  char stamp[160];  // "berth-sdk VERSION plugin NAME"
  PluginType (*type)();
};

}  // namespace berth

// berth_add_plugin() sets this for a library.
#ifdef BERTH_LIBRARY_SDK
#define BERTH_REGISTER_PLUGIN_TYPE(name, ...)                                                      \
  extern "C"                                                                                       \
      [[gnu::visibility("default")]] constinit const ::berth::PluginLibrary berth_plugin_library { \
    "berth-sdk " BERTH_LIBRARY_SDK " plugin " name, [] { return __VA_ARGS__; }                     \
  }
#else
#define BERTH_REGISTER_PLUGIN_TYPE(name, ...)                                 \
  [[maybe_unused]] static const bool BERTH_CONCAT(kRegistered, __COUNTER__) = \
      ::berth::RegisterPlugin(name, __VA_ARGS__)
#endif

// At namespace scope. `create` is called for each profile that lists `name`, when a configuration
// is loaded; its error rejects that configuration.
#define BERTH_REGISTER_PLUGIN(name, Args, create) \
  BERTH_REGISTER_PLUGIN_TYPE(name, ::berth::PluginType::Taking<Args>(create))
