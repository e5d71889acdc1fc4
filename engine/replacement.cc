#include "engine/replacement.h"

#include <algorithm>

#include "engine/namespace_label.h"

namespace berth {
namespace {

template <typename T>
bool AllAmong(const std::vector<T>& some, const std::vector<T>& all) {
  return std::ranges::all_of(some,
                             [&](const T& each) { return std::ranges::count(all, each) > 0; });
}

}  // namespace

std::optional<Kind> ReplicatingKindOf(const Pod& pod) {
  if (pod.owner.kind == "ReplicaSet") return Kind::kReplicaSet;
  if (pod.owner.kind == "StatefulSet") return Kind::kStatefulSet;
  if (pod.owner.kind == "ReplicationController") return Kind::kReplicationController;
  return std::nullopt;
}

const Workload* ControllerOf(const Pod& pod, const ClusterView& cluster) {
  const std::optional<Kind> kind = ReplicatingKindOf(pod);
  const ObjectPtr owner = kind ? cluster.Get(*kind, {pod.key.ns, pod.owner.name}) : nullptr;
  const bool is_namesake =
      owner && owner->stored && !pod.owner.uid.empty() && owner->uid != pod.owner.uid;
  return is_namesake ? nullptr : static_cast<const Workload*>(owner.get());
}

Symbol SchedulerOfReplacement(const Pod& pod, const ClusterView& cluster) {
  const Workload* controller = ControllerOf(pod, cluster);
  const PodPtr made = controller != nullptr && controller->pod_template ? controller->pod_template
                                                                        : UnboundCopyOf(pod);
  const Symbol by_label = ProfileByNamespaceLabel(*made, cluster);
  return by_label.empty() ? made->scheduler_name : by_label;
}

std::shared_ptr<Pod> UnboundCopyOf(const Pod& pod) {
  auto copy = std::make_shared<Pod>(pod);
  copy->node_name = copy->nominated_node = {};
  copy->started = copy->unready = false;
  copy->started_at = copy->scheduled_at = absl::InfiniteFuture();
  copy->move_state = MoveState::kNone;
  copy->annotations.Erase(names::kDecision);
  // Its template may have changed since they were made.
  copy->generated_claims = {};
  copy->devices = nullptr;
  return copy;
}

bool AsksNoMoreThan(const Pod& made, const Pod& pod) {
  Pod asked = made;
  asked.labels = pod.labels;
  asked.MergeLabelKeys();
  Pod known = pod;
  known.MergeLabelKeys();
  std::erase_if(asked.pod_affinity, [](const PodAffinityTerm& term) { return !term.required(); });
  std::erase_if(asked.spread, [](const SpreadConstraint& each) { return !each.hard; });
  bool within = true;
  made.request.total.ForEach(
      [&](const Symbol& name, int64_t amount) { within &= amount <= pod.Request(name); });
  return within && AllAmong(asked.node_selector.requirements, known.node_selector.requirements) &&
         AllAmong(asked.pod_affinity, known.pod_affinity) && AllAmong(asked.spread, known.spread) &&
         AllAmong(asked.host_ports, known.host_ports) &&
         AllAmong(asked.resource_claims, known.resource_claims) &&
         (!asked.required_node_affinity ||
          asked.required_node_affinity == known.required_node_affinity);
}

bool Replaces(const Pod& made, const Pod& old) {
  return made.uid != old.uid && made.key.ns == old.key.ns && made.owner.kind == old.owner.kind &&
         made.owner.name == old.owner.name &&
         (old.owner.kind != "StatefulSet" || made.key == old.key);
}

}  // namespace berth
