#include "federation/reconcile/presence.h"

#include <algorithm>

#include "base/text.h"
#include "engine/offline/replicas.h"

namespace berth::federation {
namespace {

// A StatefulSet loses its highest ordinals first, ready or not.
void HoldByOrdinal(const ObjectId& id, std::span<const PodPtr> pods, const ClusterState& cluster,
                   Holding& holding) {
  const auto* set = cluster.Find<StatefulSet>(id.key);
  int64_t ready = 0;
  int64_t reach = 0;
  for (const PodPtr& pod : pods) {
    const std::string_view name = pod->key.name.view();
    const int64_t index = ParseInt(name.substr(name.rfind('-') + 1)).value_or(0) -
                          (set != nullptr ? set->first_ordinal : 0);
    if (!pod->started || pod->unready || index >= holding.replicas) continue;
    ++ready;
    reach = std::max(reach, index + 1);
  }
  holding.serving = std::min(holding.serving, ready);
  holding.expendable = std::min(holding.expendable, holding.replicas - reach);
}

}  // namespace

Presence Presence::Of(const ObjectId& workload, const MemberView& view) {
  Presence presence{view.store.Find(workload)};
  if (!presence.copy || presence.copy->deleting) return presence;
  const Stored& copy = *presence.copy;
  const ClusterState& cluster = view.world->cluster();
  const std::vector<PodPtr> pods = PodsOf(WorkloadId{workload.kind, workload.key}, cluster);
  for (const PodPtr& pod : pods) {
    if (presence.why_pending.empty()) presence.why_pending = pod->unschedulable_message;
    const NodeInfo* node = cluster.FindNode(pod->node_name.view());
    if (node == nullptr) continue;
    ++presence.scheduled;
    if (const Symbol* zone = node->labels().Find(names::kZone)) ++presence.pods_by_zone[*zone];
  }

  Holding& holding = presence.holding;
  holding.replicas = copy.replicas;
  holding.ready = copy.ready;
  holding.has_data = view.HasData(workload);
  holding.certain = view.IsWritable() && !view.store.MayBeShrinking(workload) &&
                    (copy.observed || (copy.ready == 0 && presence.scheduled == 0));
  if (!holding.certain) return presence;
  // In a rollout each revision is cut in proportion, so the pods that go may be the ready ones.
  const int64_t at_risk = copy.rolling ? std::max<int64_t>(copy.pods - copy.replicas, 0) : 0;
  holding.serving = std::clamp<int64_t>(copy.ready - at_risk, 0, copy.replicas);
  holding.expendable = copy.rolling ? 0 : std::max<int64_t>(copy.replicas - copy.ready, 0);
  if (workload.kind == "StatefulSet") HoldByOrdinal(workload, pods, cluster, holding);
  return presence;
}

}  // namespace berth::federation
