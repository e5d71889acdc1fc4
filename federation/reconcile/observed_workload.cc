#include "federation/reconcile/observed_workload.h"

#include <algorithm>

#include "base/text.h"
#include "engine/offline/replicas.h"

namespace berth::federation {
namespace {

// A StatefulSet loses its highest ordinals first, ready or not.
void HoldByOrdinal(const ObjectId& id, std::span<const PodPtr> pods, const ClusterState& cluster,
                   ReplicaCounts& copy_counts) {
  const auto* set = cluster.Find<StatefulSet>(id.key);
  int64_t ready = 0;
  int64_t reach = 0;
  for (const PodPtr& pod : pods) {
    const std::string_view name = pod->key.name.view();
    const int64_t index = ParseInt(name.substr(name.rfind('-') + 1)).value_or(0) -
                          (set != nullptr ? set->first_ordinal : 0);
    if (!pod->started || pod->unready || index >= copy_counts.replicas) continue;
    ++ready;
    reach = std::max(reach, index + 1);
  }
  copy_counts.serving = std::min(copy_counts.serving, ready);
  copy_counts.expendable = std::min(copy_counts.expendable, copy_counts.replicas - reach);
}

}  // namespace

ObservedWorkload ObservedWorkload::Of(const ObjectId& workload, const MemberView& view) {
  ObservedWorkload observed{view.store.Find(workload)};
  if (!observed.copy || observed.copy->deleting) return observed;
  const Unstructured& copy = *observed.copy;
  const ClusterState& cluster = view.cache->cluster();
  const std::vector<PodPtr> pods = copy.custom
                                       ? copy.custom->PodsIn(cluster)
                                       : PodsOf(WorkloadId{workload.kind, workload.key}, cluster);
  for (const PodPtr& pod : pods) {
    if (!observed.failing_pod && !pod->start_error.empty()) observed.failing_pod = pod;
    if (observed.why_pending.empty()) observed.why_pending = pod->unschedulable_message;
    const NodeInfo* node = cluster.FindNode(pod->node_name.view());
    if (node == nullptr) continue;
    ++observed.scheduled;
    if (const Symbol* zone = node->labels().Find(names::kZone)) ++observed.pods_by_zone[*zone];
  }

  if (copy.custom) {
    // Without a selector, its pods cannot be told from others.
    observed.scheduled =
        copy.custom->selectors.empty() ? copy.replicas : observed.scheduled / copy.custom->pods;
  }

  ReplicaCounts& copy_counts = observed.copy_counts;
  copy_counts.replicas = copy.replicas;
  copy_counts.ready = copy.ready;
  copy_counts.has_data = view.HasData(workload);
  copy_counts.certain = view.IsWritable() && !view.store.MayBeScalingDown(workload) &&
                        (copy.observed || (copy.ready == 0 && observed.scheduled == 0));
  if (!copy_counts.certain) return observed;
  // In a rollout each revision is cut in proportion, so the pods that go may be the ready ones.
  const int64_t at_risk = copy.rolling ? std::max<int64_t>(copy.pods - copy.replicas, 0) : 0;
  copy_counts.serving = std::clamp<int64_t>(copy.ready - at_risk, 0, copy.replicas);
  copy_counts.expendable = copy.rolling ? 0 : std::max<int64_t>(copy.replicas - copy.ready, 0);
  if (workload.kind == "StatefulSet") HoldByOrdinal(workload, pods, cluster, copy_counts);
  return observed;
}

}  // namespace berth::federation
