#include "plugins/api/registry.h"

namespace berth {
namespace {

absl::StatusOr<Stages> PrepareTaintToleration(const CycleInput& input) {
  return Stages{.filter = EachNode([&pod = input.pod](const NodeInfo& node) {
                  return pod.ToleratesTaintsOf(node.node())
                             ? Verdict::Fits()
                             : Verdict::Unresolvable("a taint is not tolerated");
                })};
}

REGISTER_PLUGIN_TYPE("TaintToleration", PluginType::Of(PrepareTaintToleration, Origin::kStock));

}  // namespace
}  // namespace berth
