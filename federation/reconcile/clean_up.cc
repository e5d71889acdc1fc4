#include "federation/reconcile/clean_up.h"

#include <algorithm>
#include <set>

#include "federation/reconcile/evidence.h"
#include "federation/reconcile/hub_status.h"
#include "federation/reconcile/needs.h"
#include "federation/reconcile/publish.h"
#include "federation/reconcile/removal.h"

namespace berth::federation {
namespace {

// How long a deleted policy keeps its finalizer while pods terminate, so that their dependencies
// are deleted first.
constexpr absl::Duration kMaxPodWait = absl::Minutes(1);

bool IsKept(const Unstructured& copy) { return copy.Annotation(kKeepKey) == "true"; }

bool IsWorkload(const ObjectId& id, const Unstructured& copy) {
  return id.IsWorkload() || !copy.custom_count_path.empty();
}

// A policy sent it for its own sake, and not because something else needs it.
bool IsSentAlone(const Unstructured& copy) { return !copy.Annotation(kPolicyKey).empty(); }

class NamespaceCleaner {
 public:
  NamespaceCleaner(const Symbol& ns, const NamespaceState& state, const CleanUpResult& last,
                   std::set<ObjectId> unfinished, ReconcileContext& context)
      : ns_(ns),
        state_(state),
        last_(last),
        context_(context),
        unfinished_(std::move(unfinished)) {}

  CleanUpResult Run() && {
    for (auto& [name, view] : context_.members) {
      if (view.IsWritable()) {
        CleanUpMember(view);
      } else {
        std::ranges::copy_if(
            last_.orphans, std::back_inserter(clean_up_.orphans),
            [&](const Orphan& orphan) { return orphan.cluster == view.member.name; });
      }
    }
    for (const auto& [id, object] : context_.hub.In(ns_)) {
      if (id.IsFederated() && object->IsManagedByBerth()) CleanUpRecord(id, *object);
    }
    for (const auto& [id, object] : context_.hub.In(ns_)) {
      if (!object->deleting || !object->HasOurFinalizer() || id.kind == "KubeFedCluster") continue;
      if (has_unfinished_dependencies_ || unfinished_.contains(id) || AwaitsAMember(*object))
        continue;
      if (pods_are_ending_ && !HasWaited(id, kMaxPodWait)) continue;
      context_.hub.Send(FinalizerWrite(id, *object, false), context_.now);
    }
    for (const ObjectId& id : unfinished_) {
      if (id.key.ns != ns_) clean_up_.unfinished_cluster_policies.insert(id);
    }
    return std::move(clean_up_);
  }

 private:
  bool HasWaited(const ObjectId& id, absl::Duration wait) {
    const auto known = last_.deleted_since.find(id);
    const absl::Time since = known != last_.deleted_since.end() ? known->second : context_.now;
    clean_up_.deleted_since[id] = since;
    if (context_.now >= since + wait) return true;
    clean_up_.again_at = std::min(clean_up_.again_at, since + wait);
    return false;
  }

  // An invalid policy may not say what it selects.
  bool IsWanted(const ObjectId& workload, const Unstructured& made) const {
    const auto policy = state_.policies.find(made.PolicyId());
    return state_.workloads.contains(workload) ||
           (policy != state_.policies.end() &&
            (!policy->second.errors.empty() || policy->second.objects_invalid));
  }

  bool IsFrozen(const ObjectId& id, const Unstructured& copy, const MemberView& view) const {
    const auto policy = state_.policies.find(copy.PolicyId());
    return policy != state_.policies.end() && !view.unjoining && !GovernsAccess(id.kind) &&
           policy->second.DeliveryTo(view.member) == Delivery::kSuspended;
  }

  bool IsPreserved(const Unstructured& copy) const {
    const UnstructuredPtr policy = context_.hub.Find(copy.PolicyId());
    if (!policy) return IsKept(copy);
    return Contains(Json::parse(policy->content),
                    {{"spec", {{"preserveResourcesOnDeletion", true}}}});
  }

  // Marks the dependencies as kept first, or they would look unneeded once the copy is released.
  void Release(const ObjectId& id, const Unstructured& copy, Store& store) const {
    bool marked = true;
    for (const ObjectId& need : ListedDependencies(copy)) {
      const UnstructuredPtr dependency = store.Find(need);
      if (!dependency || IsKept(*dependency)) continue;
      marked = false;
      store.Send(PatchWrite(need, *dependency, PatchOfAnnotation(kKeepKey, "true")), context_.now);
    }
    if (marked) store.Send(ReleaseWrite(id, copy), context_.now);
  }

  std::string WhyOrphaned(const ObjectId& id, const Unstructured& copy) const {
    const std::string policy = copy.PolicyId().InNamespace();
    if (!context_.hub.Find(copy.PolicyId()))
      return fmt::format("the hub lacks {}, and has no record of its deletion", policy);
    if (!context_.hub.Find(id) && copy.PolicyId().kind.view().ends_with("PropagationPolicy")) {
      return fmt::format("the hub lacks the {}, and has no record of its deletion",
                         IsWorkload(id, copy) ? "workload" : "object");
    }
    return fmt::format("{} no longer selects it{}", policy,
                       IsWorkload(id, copy) ? "" : " for this cluster");
  }

  // A policy that another has replaced keeps its finalizer until the copies name the new one.
  void AwaitHandover(const WorkloadState& workload, const Unstructured& copy, const Store& store) {
    const std::optional<OriginAnnotation> origin = OriginAnnotation::Of(copy);
    if (origin && origin->policy.uid != workload.policy->uid && !workload.IsInvalid() &&
        workload.IsSourceOf(copy) && !copy.deleting && store.LastFailure(workload.id) == nullptr)
      unfinished_.insert(copy.PolicyId());
  }

  void AddOrphan(const ObjectId& id, const Unstructured& copy, const MemberView& view) {
    clean_up_.orphans.push_back({.cluster = view.member.name,
                                 .id = id,
                                 .workload = id,
                                 .policy = copy.PolicyId(),
                                 .why = WhyOrphaned(id, copy),
                                 .replicas = IsWorkload(id, copy) ? copy.replicas : 0,
                                 .has_data = view.HasData(id)});
  }

  // What runs may still need the objects of a member that is being unjoined.
  bool HasLeft(const MemberView& view) const {
    const auto is_workload = [](const auto& entry) {
      return IsWorkload(entry.first, *entry.second);
    };
    return view.unjoining && (ns_.empty() ? std::ranges::none_of(view.store.objects(), is_workload)
                                          : std::ranges::none_of(view.store.In(ns_), is_workload));
  }

  // For one that no policy sends alone any longer. A companion becomes an ordinary dependency.
  void CleanUpObject(const ObjectId& id, const Unstructured& copy, bool is_needed,
                     MemberView& view) {
    if (copy.deleting || IsWanted(id, copy) || (view.unjoining && !HasLeft(view))) return;
    std::optional<Notice> deletion = AnyDeletion(id, copy, context_);
    const bool only_unjoined = !deletion && view.unjoining;
    if (only_unjoined) deletion = {"Unjoined", "the member is leaving"};
    if (!deletion && !is_needed) {
      AddOrphan(id, copy, view);
      return;
    }
    if (IsFrozen(id, copy, view)) return;
    if (view.store.LastFailure(id) == nullptr) unfinished_.insert(copy.PolicyId());
    if (!HasWaited(id, context_.timing.deletion_grace)) return;
    const bool may_keep_data = view.HasData(id) || ns_.empty();
    if (!is_needed && (IsPreserved(copy) || !copy.Annotation(kKeepKey).empty() ||
                       IsNeverDeleted(id.kind) || (only_unjoined && may_keep_data))) {
      view.store.Send(ReleaseWrite(id, copy), context_.now);
    } else if (IsCompanionKind(id.kind)) {
      Json change = PatchOfAnnotation(kPolicyKey, nullptr);
      change.merge_patch(PatchOfAnnotation(kOriginKey, nullptr));
      view.store.Send(PatchWrite(id, copy, std::move(change)), context_.now);
    } else {
      ScaleDownOrDelete(id, view, *std::move(deletion), context_);
    }
  }

  void CleanUpWorkload(const ObjectId& id, const Unstructured& copy, MemberView& view) {
    if (const auto tracked = state_.workloads.find(id); tracked != state_.workloads.end())
      AwaitHandover(tracked->second, copy, view.store);
    if (IsWanted(id, copy)) return;
    std::optional<Notice> deletion = AnyDeletion(id, copy, context_);
    if (!deletion && !copy.deleting) {
      AddOrphan(id, copy, view);
      return;
    }
    unfinished_.insert(copy.PolicyId());
    if (copy.deleting || IsFrozen(id, copy, view) || !HasWaited(id, context_.timing.deletion_grace))
      return;
    if (IsPreserved(copy)) {
      Release(id, copy, view.store);
    } else {
      ScaleDownOrDelete(id, view, *std::move(deletion), context_);
    }
  }

  std::set<ObjectId> DependenciesFor(const Symbol& member) const {
    std::set<ObjectId> wanted;
    for (const auto& [id, workload] : state_.workloads) {
      for (const auto* by_member : {&workload.manifests_by_member, &workload.good_by_member}) {
        const auto manifests = by_member->find(member);
        if (manifests == by_member->end()) continue;
        for (const DesiredObject& dependency : manifests->second.dependencies)
          wanted.insert(dependency.id);
      }
    }
    return wanted;
  }

  // Adds what those name to `needed`.
  std::set<ObjectId> ObjectsFor(const Symbol& member, std::set<ObjectId>& needed) const {
    std::set<ObjectId> selected;
    for (const auto& [id, policy] : state_.policies) {
      // A deletion, too, is part of the revision.
      for (const Resource& kept :
           policy.good ? policy.good->resources : std::span<const Resource>()) {
        if (policy.IsRollingOut() && !IsCompanionKind(kept.kind))
          selected.insert(ObjectId::Of(kept));
      }
      const auto objects = policy.objects_by_member.find(member);
      if (objects == policy.objects_by_member.end()) continue;
      for (const auto* list : {&objects->second.current, &objects->second.good}) {
        for (const WholeObject& object : *list)
          (object.selected ? selected : needed).insert(object.desired.id);
      }
    }
    return selected;
  }

  void CleanUpMember(MemberView& view) {
    std::set<ObjectId> needed = DependenciesFor(view.member.name);
    std::set<ObjectId> reported = needed;
    for (const auto& [id, workload] : state_.workloads) {
      for (const Orphan& orphan : workload.orphans) {
        if (orphan.cluster == view.member.name && reported.insert(orphan.id).second)
          clean_up_.orphans.push_back(orphan);
      }
    }
    for (const auto& [id, copy] : view.store.In(ns_)) {
      if (!IsWorkload(id, *copy)) continue;
      needed.merge(ListedDependencies(*copy));
      CleanUpWorkload(id, *copy, view);
    }
    std::set<ObjectId> selected = ObjectsFor(view.member.name, needed);
    for (const auto& [id, copy] : view.store.In(ns_)) {
      if (!IsWorkload(id, *copy) && IsSentAlone(*copy) && !selected.contains(id))
        CleanUpObject(id, *copy, needed.contains(id), view);
    }
    needed.merge(selected);
    // A Job that cannot be seen may need any of them.
    if (view.CanList("jobs.batch")) CleanUpDependencies(needed, view);
  }

  bool IsKeptDependency(const ObjectId& id, const Unstructured& copy) const {
    const UnstructuredPtr original = context_.hub.Find(id);
    return IsKept(copy) ||
           (copy.Annotation(kKeepKey) == kKeepIfDeleted && (!original || original->deleting));
  }

  void CleanUpDependencies(const std::set<ObjectId>& needed, MemberView& view) {
    std::vector<ObjectId> unneeded;
    for (const auto& [id, copy] : view.store.In(ns_)) {
      if (!IsCompanionKind(id.kind) || IsSentAlone(*copy) || needed.contains(id) || copy->deleting)
        continue;
      if (IsKeptDependency(id, *copy)) {
        has_unfinished_dependencies_ |= view.store.LastFailure(id) == nullptr;
        view.store.Send(ReleaseWrite(id, *copy), context_.now);
      } else if (!id.IsClaim()) {
        unneeded.push_back(id);
      }
    }
    if (unneeded.empty()) return;
    // A workload write that the watch has not shown yet may need them.
    if (view.store.HasUnseenWorkloadWriteIn(ns_)) {
      has_unfinished_dependencies_ = true;
      clean_up_.again_at = std::min(clean_up_.again_at, context_.now + absl::Milliseconds(200));
      return;
    }
    std::map<ObjectId, bool> named = NamedByPods(ns_, view.cache->cluster());
    bool has_left = view.unjoining;
    for (const auto& [id, copy] : view.store.In(ns_)) {
      if (IsCompanionKind(id.kind) && (id.kind != "ServiceAccount" || !needed.contains(id)))
        continue;
      has_left = false;
      for (const ObjectId& need : NamedByTemplate(ns_, copy->content)) named[need] = true;
    }
    for (const ObjectId& id : unneeded) {
      if (const auto use = named.find(id); use != named.end()) {
        // A member that is unjoined keeps what its own pods use.
        if (has_left && use->second)
          view.store.Send(ReleaseWrite(id, *view.store.Find(id)), context_.now);
        clean_up_.awaits_pods = true;
        pods_are_ending_ |= !use->second;
        continue;
      }
      has_unfinished_dependencies_ |= view.store.LastFailure(id) == nullptr;
      ScaleDownOrDelete(id, view, {"Unneeded", "no workload or pod there needs it"}, context_);
    }
  }

  // A Job's record is kept as long as the Job, so that no later policy runs it again.
  bool IsRecordOfLiveJob(const ObjectId& workload, const Unstructured& record) const {
    const UnstructuredPtr job = workload.kind == "Job" ? context_.hub.Find(workload) : nullptr;
    if (!job || job->deleting) return false;
    const WorkloadStatus status = WorkloadStatus::Parse(record.status);
    return status.source_uid == job->uid && status.Sum(&WorkloadStatus::ClusterStatus::share) > 0;
  }

  // Whether a member that cannot be seen may have a copy.
  bool MayHaveUnseenCopy(const ObjectId& workload, const Unstructured& record) const {
    const WorkloadStatus status = WorkloadStatus::Parse(record.status);
    return std::ranges::any_of(context_.members, [&](const auto& entry) {
      const MemberView& view = entry.second;
      const WorkloadStatus::ClusterStatus* cluster_status = status.Find(entry.first);
      return !view.IsWritable() && (!view.node_summary || view.store.Find(workload) ||
                                    (cluster_status != nullptr && cluster_status->share > 0));
    });
  }

  // A record outlives the copies, since it is the evidence for those that are found later.
  void CleanUpRecord(const ObjectId& id, const Unstructured& record) {
    const ObjectId workload = id.Unfederated();
    if (IsWanted(workload, record) || record.deleting) return;
    WithdrawWorkloadStatus(workload, context_);
    const ObjectId policy = record.PolicyId();
    std::vector<Orphan> orphans;
    std::ranges::copy_if(clean_up_.orphans, std::back_inserter(orphans),
                         [&](const Orphan& orphan) { return orphan.id == workload; });
    const bool has_copy = std::ranges::any_of(context_.members, [&](const auto& entry) {
      const Store& store = entry.second.store;
      return entry.second.IsWritable() && (store.Find(workload) || store.HasUnseenWrite(workload));
    });
    const bool unseen = MayHaveUnseenCopy(workload, record);
    const UnstructuredPtr live_policy = context_.hub.Find(policy);
    if (unseen && live_policy && live_policy->deleting &&
        record.Annotation(kDeletedPolicyKey) != live_policy->uid) {
      unfinished_.insert(policy);
      context_.hub.Send(
          PatchWrite(id, record, PatchOfAnnotation(kDeletedPolicyKey, live_policy->uid.view())),
          context_.now);
    } else if (!orphans.empty() || unseen) {
      PublishUnplaced(id, record, orphans, context_);
    } else if (!IsRecordOfLiveJob(workload, record)) {
      unfinished_.insert(policy);
      if (!has_copy) context_.hub.Send(DeleteWrite(id, record), context_.now);
    }
  }

  bool AwaitsAMember(const Unstructured& policy) const {
    // Its copies of a kind that has yet to be listed would be missed.
    for (const auto& [name, view] : context_.members) {
      for (const auto& [kind, version] : policy.selected_kinds) {
        if (view.IsWritable() && view.awaited_kinds.contains(kind)) return true;
      }
    }
    return std::ranges::any_of(WorkloadStatus::Parse(policy.status).clusters,
                               [&](const WorkloadStatus::ClusterStatus& cluster_status) {
                                 const auto view = context_.members.find(cluster_status.name);
                                 return (cluster_status.share + cluster_status.replicas > 0 ||
                                         cluster_status.reason == kHasObjects) &&
                                        view != context_.members.end() &&
                                        !view->second.IsWritable() && !view->second.timed_out;
                               });
  }

  const Symbol& ns_;
  const NamespaceState& state_;
  const CleanUpResult& last_;
  ReconcileContext& context_;
  CleanUpResult clean_up_;
  std::set<ObjectId> unfinished_;  // Policies.
  bool has_unfinished_dependencies_ = false;
  bool pods_are_ending_ = false;
};

}  // namespace

CleanUpResult CleanUp(const Symbol& ns, const NamespaceState& state, const CleanUpResult& last,
                      std::set<ObjectId> unfinished, ReconcileContext& context) {
  return NamespaceCleaner(ns, state, last, std::move(unfinished), context).Run();
}

}  // namespace berth::federation
