#include "engine/offline/rollout.h"

#include <algorithm>

#include "base/text.h"
#include "engine/offline/admission.h"

namespace berth {
namespace {

constexpr int64_t kMaxNewPods = 1'000'000;

bool HasTolerationsOf(const Pod& made, const Pod& pod, const ClusterState& cluster) {
  // Otherwise a toleration of an extended resource's taint was in the pod's template.
  const bool admission_adds =
      cluster.extended_resource_toleration() || pod.appended_tolerations != 0;
  const auto is_in = [](const Pod& holder) {
    return [&](const Toleration& t) { return std::ranges::count(holder.tolerations, t) > 0; };
  };
  const auto is_added_or_made = [&](const Toleration& t) {
    return Taint{t.key}.IsCondition() || (admission_adds && pod.Request(t.key) > 0) ||
           is_in(made)(t);
  };
  return std::ranges::all_of(made.tolerations, is_in(pod)) &&
         std::ranges::all_of(pod.tolerations, is_added_or_made);
}

bool HasClaimsOf(const Workload& workload, const Pod& pod) {
  const std::vector<PodClaim>& written = workload.pod_template->claims;
  return written.size() + workload.claim_templates.size() == pod.claims.size() &&
         std::ranges::all_of(written, [&](const PodClaim& use) {
           return use.ephemeral || std::ranges::count(pod.claims, use) > 0;
         });
}

// Admission and the controller add to a template, so a pod may have more than it and still match.
bool IsMadeFrom(const Pod& pod, const WorkloadPtr& workload, const ClusterState& cluster) {
  Pod made = Replicator(workload, &pod, cluster).model();
  if (pod.BelongsToNode())
    std::erase_if(made.tolerations, [](const Toleration& t) { return Taint{t.key}.IsCondition(); });
  if (!HasTolerationsOf(made, pod, cluster) || !HasClaimsOf(*workload, pod) ||
      !LabelSelector::Exactly(made.labels).Matches(pod.labels) ||
      !LabelSelector::Exactly(made.annotations).Matches(pod.annotations)) {
    return false;
  }
  Admit(made, cluster);
  made.tolerations = pod.tolerations;
  made.claims = pod.claims;
  if (pod.BelongsToNode() || (!pod.node_name.empty() && made.TargetNode() == pod.node_name))
    made.required_node_affinity = pod.required_node_affinity;
  return made.spec() == pod.spec();
}

// Leaves the pods that are to stay.
void ScaleDown(const Workload& workload, int64_t wanted, std::vector<PodPtr>& pods,
               Simulation& simulation) {
  const auto keep_first = [&](const PodPtr& pod) {
    const std::string_view name = pod->key.name.view();
    const int64_t ordinal = workload.kind == Kind::kStatefulSet
                                ? ParseInt(name.substr(name.rfind('-') + 1)).value_or(0)
                                : 0;
    const int64_t cost = ParseInt(pod->annotations[names::kDeletionCost].view()).value_or(0);
    return std::tuple(ordinal, pod->node_name.empty(), pod->unready, ~cost, pod->created, name);
  };
  std::ranges::sort(pods, {}, keep_first);
  for (; std::ssize(pods) > wanted; pods.pop_back()) simulation.Delete(pods.back());
}

void RunOnEachNode(const Replicator& replicator, std::span<const PodPtr> pods,
                   Simulation& simulation) {
  absl::flat_hash_set<Symbol> served;
  for (const PodPtr& pod : pods) served.insert(pod->TargetNode());
  for (const NodeInfo* node : simulation.cluster().nodes()) {
    if (served.contains(node->name())) continue;
    if (Replica replica = replicator.ForNode(node->node()); replica.pod)
      simulation.Create(std::move(replica));
  }
}

absl::Status Reconcile(OfflineCluster& offline, const WorkloadPtr& workload,
                       std::vector<PodPtr> pods, int64_t& made, Simulation& simulation) {
  const WorkloadId id = WorkloadId::Of(*workload);
  if (!workload->pod_template) {
    if (workload->stored || workload->replicas == 0) return absl::OkStatus();
    return Invalid("{} {}: spec.template is missing", id.kind, id.key.ToString());
  }
  // A manifest without a count leaves it to an autoscaler.
  const int64_t wanted =
      workload->has_count || pods.empty() ? workload->replicas : std::ssize(pods);
  const Pod* sibling = CurrentSibling(offline, workload, pods);
  Replicator replicator(workload, sibling, offline.cluster());
  if (sibling == nullptr) {
    for (const PodPtr& old : std::exchange(pods, {})) simulation.Delete(old);
  }
  if (ObjectPtr owner = replicator.MissingOwner()) simulation.what_if().Apply(std::move(owner));
  if (workload->kind == Kind::kDaemonSet) {
    RunOnEachNode(replicator, pods, simulation);
    return absl::OkStatus();
  }
  if (offline.IsEdited(*workload)) ScaleDown(*workload, wanted, pods, simulation);
  made += std::max<int64_t>(wanted - std::ssize(pods), 0);
  if (made > kMaxNewPods) {
    return Invalid(
        "{} {}: its {} replicas pass the limit of {} new pods; `berth capacity` counts how many "
        "fit",
        id.kind, id.key.ToString(), workload->replicas, kMaxNewPods);
  }
  for (int64_t count = std::ssize(pods); count < wanted; ++count)
    simulation.Create(replicator.Next());
  return absl::OkStatus();
}

Replica ReplicaOf(const Pod& pod, const ClusterState& cluster) {
  Replica replica{std::make_shared<Pod>(pod)};
  for (const PodClaim& use : pod.claims) {
    if (use.ephemeral && !cluster.Get(Kind::kClaim, use.ephemeral->key))
      replica.claims.push_back(use.ephemeral);
  }
  return replica;
}

}  // namespace

const Pod* CurrentSibling(OfflineCluster& offline, const WorkloadPtr& workload,
                          std::span<const PodPtr> pods) {
  if (pods.empty()) return nullptr;
  const Pod& newest = *pods.back();
  // Only these three replace their pods when the template changes.
  const bool rolls = workload->kind == Kind::kDeployment || workload->kind == Kind::kStatefulSet ||
                     workload->kind == Kind::kDaemonSet;
  if (!rolls || !offline.IsEdited(*workload)) return &newest;
  return IsMadeFrom(newest, workload, offline.cluster()) ? &newest : nullptr;
}

absl::Status SubmitPodsAndWorkloads(OfflineCluster& offline, Simulation& simulation) {
  const ClusterState& cluster = offline.cluster();
  simulation.CreateNewClaims();
  int64_t made = 0;
  for (const ObjectPtr& object : offline.to_schedule()) {
    if (cluster.Get(object->kind, object->key) != object)
      continue;  // Its workload has replaced it.
    if (const Pod* pod = object->As<Pod>(); pod != nullptr && pod->unadmitted) {
      simulation.Create(ReplicaOf(*pod, cluster));
    } else if (pod != nullptr && pod->BelongsToNode() && !pod->TargetNode().empty() &&
               cluster.FindNode(pod->TargetNode().view()) == nullptr) {
      simulation.Delete(std::static_pointer_cast<const Pod>(object));
    } else if (pod != nullptr) {
      simulation.Enqueue(std::static_pointer_cast<const Pod>(object));
    } else if (!object->deleting && object->owner.kind != "Deployment") {
      const auto workload = std::static_pointer_cast<const Workload>(object);
      BERTH_RETURN_IF_ERROR(
          Reconcile(offline, workload, PodsOf(*workload, cluster), made, simulation));
    }
  }
  return absl::OkStatus();
}

absl::Status RollOut(OfflineCluster& offline, const WorkloadPtr& workload, Simulation& simulation) {
  int64_t made = 0;
  return Reconcile(offline, workload, PodsOf(*workload, offline.cluster()), made, simulation);
}

}  // namespace berth
