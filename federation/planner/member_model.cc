#include "federation/planner/member_model.h"

#include <algorithm>

#include "base/text.h"
#include "engine/offline/admission.h"
#include "engine/offline/capacity.h"
#include "engine/offline/controllers.h"
#include "engine/offline/new_node.h"
#include "engine/offline/revisions.h"
#include "federation/planner/claims.h"

namespace berth::federation {
namespace {

// Returns why a claim would be refused, if one would.
std::optional<Reason> AddClaims(const ModelledWorkload& modelled, Simulation& simulation) {
  const ClusterState& cluster = simulation.cluster();
  for (const ObjectPtr& object : modelled.resource_claims) {
    if (!cluster.Get(object->kind, object->key)) simulation.what_if().Apply(object);
  }
  for (const ClaimPtr& claim : modelled.claims) {
    if (cluster.Get(Kind::kClaim, claim->key)) continue;
    if (auto rejection = simulation.CreateClaim(claim)) return rejection;
  }
  return std::nullopt;
}

// "insufficient memory: asks 2Gi, 1.5Gi free on the best node"
std::string PhraseOf(const Reason& reason) {
  const std::string_view message = reason.message;
  if (!reason.cause.starts_with("insufficient ")) return reason.message;
  const size_t free = message.find(" free of ");
  return free == std::string_view::npos
             ? "insufficient " + reason.message
             : fmt::format("insufficient {} free on the best node", message.substr(0, free));
}

}  // namespace

absl::Status MemberModel::AddHeadroom(const Headroom& headroom, int& number) {
  const ClusterState& cluster = offline_->cluster();
  if (!headroom.like.empty() && cluster.FindNode(headroom.like.view()) == nullptr) {
    return Invalid("{}: the headroom is like the node {}, which the cluster does not have",
                   headroom.location.ToString(), Quoted(headroom.like.view()));
  }
  for (int64_t i = 0; i < headroom.nodes; ++i) {
    const Symbol name = NewNodeName(Symbol("headroom"), cluster, number);
    if (!headroom.like.empty()) {
      AddNodeLike(headroom.like, name, assumed_.what_if());
      continue;
    }
    auto node = std::make_shared<Node>(headroom.model);
    node->key.name = name;
    node->labels.Set(names::kHostname, name);
    assumed_.what_if().Apply(std::move(node));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<MemberModel>> MemberModel::Open(
    std::shared_ptr<OfflineCluster> offline, const Member& member) {
  offline->ResolveExtendedResourceToleration(member.extended_resource_toleration);
  std::unique_ptr<MemberModel> model(new MemberModel(std::move(offline)));
  const ClusterState& cluster = model->offline_->cluster();
  for (const Kind kind : {Kind::kDeployment, Kind::kStatefulSet, Kind::kReplicaSet}) {
    for (const auto& [key, workload] : cluster.objects(kind)) {
      if (HasBoundClaim(static_cast<const Workload&>(*workload), cluster))
        model->with_data_.emplace(kind, key);
    }
  }
  int number = 1;
  for (const Headroom& headroom : member.headroom)
    BERTH_RETURN_IF_ERROR(model->AddHeadroom(headroom, number));
  BERTH_RETURN_IF_ERROR(SubmitEndState(*model->offline_, model->assumed_));
  model->assumed_.Run(Simulation::Preempting::kNo);
  return model;
}

WorkloadPtr MemberModel::Find(Kind kind, const ObjectKey& key) const {
  return std::static_pointer_cast<const Workload>(offline_->cluster().Get(kind, key));
}

int64_t MemberModel::Current(Kind kind, const ObjectKey& key) const {
  if (const WorkloadPtr copy = Find(kind, key)) return copy->replicas;
  Workload named(kind);
  named.key = key;
  return std::ssize(PodsOf(named, offline_->cluster()));
}

int64_t MemberModel::Current(const CustomReplica& replica) const {
  return std::ssize(replica.PodsIn(offline_->cluster())) / replica.pods;
}

bool MemberModel::HasData(const CustomReplica& replica) const {
  return Current(replica) > 0 && HasBoundClaim(*replica.largest, offline_->cluster());
}

double MemberModel::Load(const Workload& workload) const {
  const ClusterState& cluster = offline_->cluster();
  const std::vector<PodPtr> own = PodsOf(workload, cluster);
  Pod pod = *workload.pod_template;
  Admit(pod, cluster);
  Resources total;
  Resources used;
  for (const NodeInfo* node : cluster.nodes()) {
    if (!pod.MayUse(node->node())) continue;
    total.Add(node->allocatable());
    used.Add(node->requested());
  }
  for (const PodPtr& mine : own) {
    const NodeInfo* node = cluster.FindNode(mine->node_name.view());
    if (node != nullptr && pod.MayUse(node->node())) used.Subtract(mine->request.total);
  }
  double load = 0;
  pod.request.total.ForEach([&](const Symbol& resource, int64_t) {
    load = std::max(load, total[resource] > 0 ? static_cast<double>(used[resource]) /
                                                    static_cast<double>(total[resource])
                                              : 1);
  });
  return std::min(load, 1.0);
}

absl::StatusOr<MemberModel::Estimate> MemberModel::EstimateCapacity(
    const ModelledWorkload& modelled, int64_t most, Scoring scoring) {
  const ClusterState& cluster = offline_->cluster();
  Simulation trial(offline_->profiles(), offline_->cluster(), assumed_.quotas());
  const std::vector<PodPtr> own =
      modelled.custom ? modelled.custom->PodsIn(cluster) : PodsOf(*modelled.workload, cluster);
  const int64_t pods_each = modelled.custom ? modelled.custom->pods : 1;
  most = std::min(most * pods_each, kMaxReplicas);
  Estimate estimate;
  if (const std::optional<Reason> rejection = AddClaims(modelled, trial)) {
    estimate.reason = rejection->message;
    return estimate;
  }
  // Pods that run count as they are, even on a node that would take no new one; unless they are to
  // be replaced.
  const bool stay =
      modelled.custom || !Revisions::Of(*offline_, modelled.workload, own).current.empty();
  for (const PodPtr& pod : own) {
    if (stay && cluster.FindNode(pod->node_name.view()) != nullptr) {
      ++estimate.capacity;
    } else {
      trial.Delete(pod);
    }
  }
  BERTH_ASSIGN_OR_RETURN(const Capacity more,
                         CountCapacity(*offline_, modelled.workload,
                                       {.most = std::max<int64_t>(most - estimate.capacity, 0),
                                        .try_other_orders = true,
                                        .skip_scoring = scoring != Scoring::kFull,
                                        .sample_limits = scoring == Scoring::kSampled,
                                        .quotas = &trial.quotas()}));
  estimate.capacity = (estimate.capacity + more.replicas) / pods_each;
  std::vector<std::string> phrases;
  phrases.reserve(more.limiting_reasons.size());
  for (const Reason& reason : more.limiting_reasons) phrases.push_back(PhraseOf(reason));
  estimate.reason = phrases.empty() ? more.limited_by : Join(phrases, "; ");
  return estimate;
}

absl::Status MemberModel::Assume(ModelledWorkload modelled, int64_t replicas) {
  modelled.workload = std::make_shared<Workload>(*modelled.workload);
  if (const std::optional<CustomReplica>& custom = modelled.custom) {
    replicas = std::clamp<int64_t>(
        replicas * custom->pods - std::ssize(custom->PodsIn(offline_->cluster())), 0, kMaxReplicas);
  }
  modelled.workload->replicas = static_cast<int32_t>(replicas);
  modelled.workload->has_count = true;
  if (replicas > 0) AddClaims(modelled, assumed_);
  BERTH_RETURN_IF_ERROR(SubmitEndState(*offline_, modelled.workload, assumed_));
  assumed_.Run(Simulation::Preempting::kNo);
  return absl::OkStatus();
}

}  // namespace berth::federation
