#include "plugins/api/registry.h"

namespace berth {
namespace {

absl::StatusOr<Stages> PrepareNodeUnschedulable(const CycleInput& input) {
  return Stages{.filter = EachNode([&pod = input.pod](const NodeInfo& node) {
                  return pod.ToleratesCordonOf(node.node()) ? Verdict::Fits()
                                                            : Verdict::Unresolvable("cordoned");
                })};
}

REGISTER_PLUGIN_TYPE("NodeUnschedulable", PluginType::Of(PrepareNodeUnschedulable, Origin::kStock));

}  // namespace
}  // namespace berth
