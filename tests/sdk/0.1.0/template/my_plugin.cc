#include "my_plugin_args.pb.h"
#include "plugins/api/registry.h"

namespace plugin_my_plugin {

// Favours the node with the largest share of one resource left once the pod is on it.
class MyPlugin final : public berth::ScorePlugin {
 public:
  static absl::StatusOr<std::unique_ptr<berth::Plugin>> Create(const MyPluginArgs& args) {
    if (args.resource().empty()) return absl::InvalidArgumentError("resource: must be set");
    return std::make_unique<MyPlugin>(args);
  }

  explicit MyPlugin(const MyPluginArgs& args) : resource_(args.resource()) {}

  absl::StatusOr<int64_t> Score(const berth::Pod& pod, const berth::NodeInfo& node) const override {
    const int64_t total = node.Allocatable(resource_);
    const int64_t left = node.Free(resource_) - pod.Request(resource_);
    if (total <= 0 || left <= 0) return 0;
    return berth::ShareOf(left, total, berth::kMaxScore);
  }

 private:
  const berth::Symbol resource_;
};

REGISTER_PLUGIN("MyPlugin", MyPluginArgs, MyPlugin::Create);

}  // namespace plugin_my_plugin
