#include "federation/planner/rollout_check.h"

#include <algorithm>
#include <set>

#include "engine/offline/trial.h"
#include "kube/decode/kinds.h"

namespace berth::federation {

std::string WhyRolloutSticks(const OfflineCluster& cache, const Member& member,
                             std::span<const std::string> manifests, absl::Time now) {
  OfflineCluster trial(cache.profiles(), now);
  trial.MarkLive();
  for (const ApiKind& kind : MemberKinds()) {
    for (const auto& [key, object] : cache.cluster().objects(kind.kind)) trial.Add(object);
  }
  std::set<WorkloadId> changed;
  for (const std::string& json : manifests) {
    Document document;
    const Field root = *document.Parse(json);
    const ObjectPtr object = DecodeObject(*FindApiKind("", root["kind"].String()), root);
    if (!document.status().ok()) return Message(document.status());
    if (IsWorkload(object->kind))
      changed.insert(WorkloadId::Of(static_cast<const Workload&>(*object)));
    trial.Add(object);
  }
  trial.Finish();
  trial.ResolveExtendedResourceToleration(member.extended_resource_toleration);
  const absl::StatusOr<SimulationReport> report =
      RunTrial(trial, {.only_manifests = true}, /*explain=*/true);
  if (!report.ok()) return Message(report.status());
  for (const WorkloadId& id : changed) {
    const auto rollout =
        std::ranges::find(report->rollouts, id, &SimulationReport::Rollout::workload);
    const auto pending =
        std::ranges::find(report->pending, id, &SimulationReport::Pending::workload);
    const bool sticks = rollout != report->rollouts.end() && rollout->why_stuck;
    if (!sticks) continue;
    const bool has_cause = pending != report->pending.end() && !pending->causes.empty();
    return fmt::format("the rollout of {} would not finish: {}{}", id.ToString(),
                       *rollout->why_stuck,
                       has_cause ? fmt::format(" ({})", pending->causes[0].reason.message) : "");
  }
  return "";
}

}  // namespace berth::federation
