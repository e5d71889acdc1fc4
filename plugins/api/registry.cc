#include "plugins/api/registry.h"

#include <cstdlib>

namespace berth {
namespace {

std::map<std::string, PluginType, std::less<>>& Registry() {
  static std::map<std::string, PluginType, std::less<>> registry;
  return registry;
}

class FunctionPlugin final : public Plugin {
 public:
  explicit FunctionPlugin(absl::StatusOr<Stages> (*prepare)(const CycleInput&))
      : prepare_(prepare) {}
  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override { return prepare_(input); }

 private:
  absl::StatusOr<Stages> (*prepare_)(const CycleInput&);
};

}  // namespace

PluginType PluginType::Of(absl::StatusOr<Stages> (*prepare)(const CycleInput&), Origin origin) {
  return {.origin = origin, .create = [prepare](const google::protobuf::Message*) {
            return std::unique_ptr<Plugin>(std::make_unique<FunctionPlugin>(prepare));
          }};
}

const std::map<std::string, PluginType, std::less<>>& PluginTypes() { return Registry(); }

bool RegisterPlugin(std::string name, PluginType type) {
  const auto [entry, added] = Registry().try_emplace(std::move(name));
  entry->second = std::move(type);
  if (added) return true;
  fmt::print(stderr, "two plugins are named {}\n", entry->first);
  std::abort();
}

}  // namespace berth
