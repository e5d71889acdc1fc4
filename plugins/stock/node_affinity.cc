#include "plugins/api/registry.h"

namespace berth {
namespace {

absl::StatusOr<Stages> PrepareNodeAffinity(const CycleInput& input) {
  const Pod& pod = input.pod;
  if (pod.node_selector.requirements.empty() && !pod.required_node_affinity) return Stages{};
  return Stages{.filter = EachNode([&pod](const NodeInfo& node) {
                  return pod.Selects(node.node())
                             ? Verdict::Fits()
                             : Verdict::Unresolvable(
                                   "the node selector or affinity does not match");
                })};
}

REGISTER_PLUGIN_TYPE("NodeAffinity", PluginType::Of(PrepareNodeAffinity, Origin::kStock));

}  // namespace
}  // namespace berth
