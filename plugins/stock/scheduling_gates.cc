#include "plugins/api/registry.h"

namespace berth {
namespace {

absl::StatusOr<Stages> PrepareSchedulingGates(const CycleInput& input) {
  if (input.pod.gates.empty()) return WithoutPodState({});
  Findings findings;
  for (const Symbol& gate : input.pod.gates) {
    const std::string text = fmt::format("the scheduling gate {} holds the pod back", gate);
    findings.push_back(
        {text, text, 1, [gate] {
           return Remedies{
               EditPod(fmt::format("remove the scheduling gate {}, or wait for its owner to", gate),
                       Effort::kEditPod, [gate](Pod& pod) { std::erase(pod.gates, gate); })};
         }});
  }
  return RefuseEverywhere(std::move(findings));
}

BERTH_REGISTER_PLUGIN_TYPE("SchedulingGates",
                           PluginType::Of(PrepareSchedulingGates, Origin::kStock));

}  // namespace
}  // namespace berth
