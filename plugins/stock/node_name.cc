#include "plugins/api/registry.h"

namespace berth {
namespace {

absl::StatusOr<Stages> PrepareNodeName(const CycleInput& input) {
  const Symbol& wanted = input.pod.node_name;
  if (wanted.empty()) return Stages{};
  const bool exists = input.cluster.FindNode(wanted.view()) != nullptr;
  const auto explain = [&wanted, exists](const NodeInfo& node) {
    const std::string text =
        fmt::format("spec.nodeName is {}{}", wanted, exists ? "" : ", and there is no such node");
    const bool slip = !exists && IsNearMiss(wanted.view(), node.name().view());
    return Findings{
        {text, text, slip ? 0.0 : 1.0, [&node, slip] {
           Remedies remedies{EditPod("remove spec.nodeName, which bypasses the scheduler",
                                     Effort::kEditPod, [](Pod& pod) { pod.node_name = {}; })};
           if (!slip) return remedies;
           remedies.push_back(EditPod(fmt::format("change spec.nodeName to {}", node.name()),
                                      Effort::kEditPod,
                                      [name = node.name()](Pod& pod) { pod.node_name = name; }));
           return remedies;
         }}};
  };
  return Stages{.filter = EachNode([&wanted](const NodeInfo& node) {
                  return node.name() == wanted
                             ? Verdict::Fits()
                             : Verdict::Unresolvable("spec.nodeName names another node");
                }),
                .explain = explain,
                .room = AnyNumber};
}

REGISTER_PLUGIN_TYPE("NodeName", PluginType::Of(PrepareNodeName, Origin::kStock));

}  // namespace
}  // namespace berth
