#include "engine/offline/replicas.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "base/text.h"
#include "kube/decode/kinds.h"

namespace berth {
namespace {

void TolerateAsDaemon(Pod& pod) {
  const auto tolerate = [&](std::string_view condition, TaintEffect effect) {
    pod.tolerations.push_back({.key = Symbol(fmt::format("node.kubernetes.io/{}", condition)),
                               .any_value = true,
                               .effect = effect});
  };
  for (const std::string_view condition : {"not-ready", "unreachable"})
    tolerate(condition, TaintEffect::kNoExecute);
  for (const std::string_view condition :
       {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
    tolerate(condition, TaintEffect::kNoSchedule);
  }
}

class PodOwners final : public Tracker {
 public:
  explicit PodOwners(const ClusterView& cluster) {
    for (const auto& [key, pod] : cluster.objects(Kind::kPod))
      ObjectChanged(Kind::kPod, nullptr, pod.get());
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind != Kind::kPod) return;
    if (const Pod* pod = Counted(before)) {
      const auto entry = pods_.find(WorkloadId::Of(*pod));
      entry->second.erase(pod);
      if (entry->second.empty()) pods_.erase(entry);
    }
    if (const Pod* pod = Counted(after)) pods_[WorkloadId::Of(*pod)].insert(pod);
  }

  std::vector<const Pod*> Of(const WorkloadId& workload) const {
    const auto found = pods_.find(workload);
    if (found == pods_.end()) return {};
    return {found->second.begin(), found->second.end()};
  }

 private:
  static const Pod* Counted(const Object* object) {
    const auto* pod = static_cast<const Pod*>(object);
    return pod == nullptr || pod->owner.empty() || pod->finished || pod->deleting ? nullptr : pod;
  }

  absl::flat_hash_map<WorkloadId, absl::flat_hash_set<const Pod*>> pods_;
};

}  // namespace

const Symbol& RevisionLabel(Kind kind) {
  return kind == Kind::kDeployment ? names::kPodTemplateHash : names::kControllerRevisionHash;
}

int64_t OrdinalOf(const Pod& pod) {
  const std::string_view name = pod.key.name.view();
  return ParseInt(name.substr(name.rfind('-') + 1)).value_or(0);
}

std::optional<std::string> WhyNotReplaced(const Pod& pod, const ClusterView& cluster) {
  if (pod.owner.empty()) return "no controller would make it again";
  const auto* job =
      pod.owner.kind == "Job" ? cluster.Find<Job>({pod.key.ns, pod.owner.name}) : nullptr;
  if (job == nullptr || job->retries_left != 0) return std::nullopt;
  return fmt::format("the Job {} would fail, as its backoffLimit allows no retry", job->key.name);
}

WorkloadId WorkloadId::Of(const Pod& pod) {
  const auto [kind, name] = WorkloadNameOf(pod);
  return {Symbol(kind), {pod.key.ns, Symbol(name)}};
}

WorkloadId WorkloadId::Of(const Workload& workload) {
  if (!workload.custom_kind.empty()) return {workload.custom_kind, workload.key};
  return {Symbol(ApiKindOf(workload.kind).name), workload.key};
}

std::vector<PodPtr> PodsOf(const WorkloadId& workload, const ClusterView& cluster) {
  std::vector<PodPtr> pods;
  for (const Pod* pod : cluster.Track<PodOwners>().Of(workload))
    pods.push_back(cluster.Get<Pod>(pod->key));
  std::ranges::sort(pods, {}, [](const PodPtr& pod) { return std::tie(pod->created, pod->key); });
  return pods;
}

Replicator::Replicator(WorkloadPtr workload, const Pod* sibling, const ClusterView& cluster)
    : workload_(std::move(workload)),
      cluster_(cluster),
      model_(*workload_->pod_template),
      prefix_(workload_->key.name.str()),
      number_(workload_->first_ordinal) {
  const Kind kind = workload_->kind;
  const Symbol& name = workload_->key.name;
  const Symbol revision =
      sibling != nullptr ? sibling->labels[RevisionLabel(kind)] : Symbol("simulated");
  if (kind == Kind::kJob) {
    for (const std::string_view key : {"job-name", "batch.kubernetes.io/job-name"})
      model_.labels.Set(Symbol(key), name);
    // The same for all, so that they are scheduled alike. Only that it is there matters.
    if (workload_->indexed) model_.annotations.Set(names::kCompletionIndex, Symbol("simulated"));
  } else if (kind != Kind::kReplicaSet && kind != Kind::kReplicationController &&
             !revision.empty()) {
    model_.labels.Set(RevisionLabel(kind), revision);
  }
  // Real names end in random letters, and so never take a StatefulSet's.
  if (kind != Kind::kStatefulSet && cluster.Get(Kind::kStatefulSet, workload_->key))
    prefix_ += "-simulated";
  if (!workload_->custom_kind.empty()) {
    model_.owner = {workload_->custom_kind, name};
  } else if (sibling != nullptr) {
    model_.owner = sibling->owner;
  } else if (kind == Kind::kDeployment) {
    model_.owner = {Symbol("ReplicaSet"), Symbol(fmt::format("{}-{}", name, revision))};
  } else {
    model_.owner = {Symbol(ApiKindOf(kind).name), name};
  }
  // New pods form new groups.
  if (!workload_->index_label.empty() && workload_->selector) {
    cluster.ForEach<Pod>([&](const Pod& pod) {
      if (!pod.stored || pod.finished || pod.key.ns != model_.key.ns ||
          !workload_->selector->Matches(pod.labels))
        return;
      const int64_t index = ParseInt(pod.labels[workload_->index_label].view()).value_or(-1);
      number_ =
          std::max(number_, (std::min<int64_t>(index, 1 << 30) + 1) * workload_->pods_per_index);
    });
  }
  if (kind == Kind::kDaemonSet) TolerateAsDaemon(model_);
  // Such pods meet no scheduler, but the kubelet rejects one that does not fit.
  names_node_ = !model_.node_name.empty();
  if (names_node_) model_.PinTo(std::exchange(model_.node_name, {}));
  model_.MergeLabelKeys();
}

ObjectPtr Replicator::MissingOwner() const {
  const ObjectKey key{model_.key.ns, model_.owner.name};
  if (workload_->kind != Kind::kDeployment || !workload_->custom_kind.empty() ||
      cluster_.Get(Kind::kReplicaSet, key))
    return nullptr;
  auto owner = std::make_shared<ReplicaSet>();
  owner->key = key;
  owner->selector = workload_->selector.value_or(LabelSelector());
  owner->selector->requirements.push_back(
      {.key = names::kPodTemplateHash, .values = {model_.labels[names::kPodTemplateHash]}});
  return owner;
}

Replica Replicator::Named(std::string_view name) const {
  Replica replica{.pod = std::make_shared<Pod>(model_), .names_node = names_node_};
  Pod& pod = *replica.pod;
  pod.key.name = Symbol(name);
  pod.uid = Symbol(pod.key.ToString());
  pod.generated_claims = {};
  pod.devices = nullptr;
  for (PodClaim& use : pod.claims) {
    if (!use.ephemeral) continue;
    auto claim = std::make_shared<Claim>(*use.ephemeral);
    use.name = claim->key.name =
        Symbol(fmt::format("{}{}", name, use.name.view().substr(model_.key.name.view().size())));
    use.ephemeral = claim;
    replica.claims.push_back(std::move(claim));
  }
  for (const ClaimPtr& from : workload_->claim_templates) {
    auto claim = std::make_shared<Claim>(*from);
    claim->key.name = Symbol(fmt::format("{}-{}", from->key.name, name));
    pod.claims.push_back({claim->key.name});
    if (!cluster_.Get(Kind::kClaim, claim->key)) replica.claims.push_back(std::move(claim));
  }
  return replica;
}

Replica Replicator::Next() {
  const auto is_taken = [&] {
    const auto* pod =
        cluster_.Find<Pod>({workload_->key.ns, Symbol(fmt::format("{}-{}", prefix_, number_))});
    return pod != nullptr && !pod->finished &&
           (!pod->deleting || workload_->kind != Kind::kStatefulSet);
  };
  while (is_taken()) ++number_;
  return ForOrdinal(number_++);
}

Replica Replicator::ForOrdinal(int64_t ordinal) const {
  Replica replica = Named(fmt::format("{}-{}", prefix_, ordinal));
  if (!workload_->index_label.empty()) {
    replica.pod->labels.Set(workload_->index_label,
                            Symbol(std::to_string(ordinal / workload_->pods_per_index)));
    replica.pod->MergeLabelKeys();
  }
  if (workload_->kind == Kind::kStatefulSet) {
    replica.pod->labels.Set(Symbol("statefulset.kubernetes.io/pod-name"), replica.pod->key.name);
    replica.pod->labels.Set(Symbol("apps.kubernetes.io/pod-index"),
                            Symbol(std::to_string(ordinal)));
  }
  return replica;
}

Replica Replicator::InPlaceOf(const Pod& old) const {
  Replica replica = Named(old.key.name.view());
  if (const Symbol* index = old.labels.Find(workload_->index_label)) {
    replica.pod->labels.Set(workload_->index_label, *index);
    replica.pod->MergeLabelKeys();
  }
  if (old.claims.empty()) return replica;
  replica.pod->claims = old.claims;
  replica.claims.clear();
  return replica;
}

Replica Replicator::ForNode(const Node& node) const {
  if (!model_.Selects(node) || !model_.ToleratesTaintsOf(node)) return {};
  Replica replica = Named(fmt::format("{}-{}", prefix_, node.name()));
  replica.pod->PinTo(node.name());
  return replica;
}

WorkloadPtr WorkloadLike(const Pod& pod) {
  auto model = std::make_shared<Pod>(pod);
  model->node_name = model->nominated_node = {};
  model->finished = model->started = model->deleting = model->unready = false;
  model->start_error = {};
  auto workload = std::make_shared<ReplicaSet>();
  workload->key = pod.key;
  workload->pod_template = std::move(model);
  return workload;
}

}  // namespace berth
