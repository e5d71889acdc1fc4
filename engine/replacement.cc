#include "engine/replacement.h"

#include "engine/namespace_label.h"

namespace berth {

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

bool Replaces(const Pod& made, const Pod& old) {
  return made.uid != old.uid && made.key.ns == old.key.ns && made.owner.kind == old.owner.kind &&
         made.owner.name == old.owner.name &&
         (old.owner.kind != "StatefulSet" || made.key == old.key);
}

}  // namespace berth
