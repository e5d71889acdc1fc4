#include "federation/reconcile/sweep.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace berth::federation {
namespace {

// It may hold data that exists nowhere else.
bool IsClaim(const ObjectId& id) { return id.kind == "PersistentVolumeClaim"; }

bool IsKept(const Stored& copy) { return copy.Annotation(kKeepKey) == "true"; }

std::vector<ObjectId> NeedsOf(const Stored& copy) {
  std::vector<ObjectId> needs;
  for (const std::string_view need : Split(copy.Annotation(kNeedsKey).view(), ",")) {
    if (!need.empty()) needs.push_back(ObjectId::Parse(copy.key.ns, need));
  }
  return needs;
}

class Sweeper {
 public:
  Sweeper(const Symbol& ns, const Scope& scope, Scene& scene)
      : ns_(ns), scope_(scope), scene_(scene) {}

  void Run() && {
    for (auto& [name, view] : scene_.members) {
      if (view.IsWritable()) SweepMember(name, view.store);
    }
    for (const auto& [id, object] : scene_.hub.In(ns_)) {
      if (id.IsFederated() && object->IsBerths()) SweepRecord(id, *object);
    }
    for (const auto& [id, object] : scene_.hub.In(ns_)) {
      if (!object->deleting || !object->HasOurFinalizer() || id.kind == "KubeFedCluster") continue;
      if (!has_strays_ && !unfinished_.contains(id) && !AwaitsAMember(*object))
        scene_.hub.Send(SettingFinalizer(id, *object, false), scene_.now);
    }
  }

 private:
  ObjectId PolicyOf(const Stored& made) const {
    return ObjectId::Parse(ns_, made.Annotation(kPolicyKey).view());
  }

  // An invalid policy may not say what it selects.
  bool IsWanted(const ObjectId& workload, const Stored& made) const {
    const auto policy = scope_.policies.find(PolicyOf(made));
    return scope_.workloads.contains(workload) ||
           (policy != scope_.policies.end() && !policy->second.objections.empty());
  }

  bool IsPreserved(const Stored& copy) const {
    const StoredPtr policy = scene_.hub.Find(PolicyOf(copy));
    if (!policy) return IsKept(copy);
    return Contains(Json::parse(policy->content),
                    {{"spec", {{"preserveResourcesOnDeletion", true}}}});
  }

  // It lasts as long as the Job, so that no later policy runs that again.
  bool IsMemoryOfAJob(const ObjectId& workload, const Stored& record) const {
    const StoredPtr job = workload.kind == "Job" ? scene_.hub.Find(workload) : nullptr;
    if (!job || job->deleting) return false;
    const Report report = Report::FromStatus(record.status);
    return report.source_uid == job->uid && report.Sum(&Report::Part::share) > 0;
  }

  void SweepRecord(const ObjectId& id, const Stored& record) {
    if (IsWanted(id.Unfederated(), record) || IsMemoryOfAJob(id.Unfederated(), record)) return;
    unfinished_.insert(PolicyOf(record));
    if (!record.deleting) scene_.hub.Send(Deleting(id, record), scene_.now);
  }

  // What it needs is marked first, since nothing would tell it from a stray afterwards.
  void Orphan(const ObjectId& id, const Stored& copy, Store& store) const {
    bool marked = true;
    for (const ObjectId& need : NeedsOf(copy)) {
      const StoredPtr companion = store.Find(need);
      if (!companion || IsKept(*companion)) continue;
      marked = false;
      store.Send(Patching(need, *companion, Annotating(kKeepKey, "true")), scene_.now);
    }
    if (marked) store.Send(Releasing(id, copy), scene_.now);
  }

  std::set<ObjectId> CompanionsFor(const Symbol& member) const {
    std::set<ObjectId> wanted;
    for (const auto& [id, workload] : scope_.workloads) {
      const auto shipment = workload.shipments.find(member);
      if (shipment == workload.shipments.end()) continue;
      for (const Cargo& companion : shipment->second.companions) wanted.insert(companion.id);
    }
    return wanted;
  }

  void SweepMember(const Symbol& name, Store& store) {
    std::set<ObjectId> needed = CompanionsFor(name);
    for (const auto& [id, copy] : store.In(ns_)) {
      if (!id.IsWorkload()) continue;
      for (ObjectId& need : NeedsOf(*copy)) needed.insert(std::move(need));
      if (IsWanted(id, *copy)) continue;
      unfinished_.insert(PolicyOf(*copy));
      if (copy->deleting) continue;
      if (IsPreserved(*copy)) {
        Orphan(id, *copy, store);
      } else {
        store.Send(Deleting(id, *copy), scene_.now);
      }
    }
    for (const auto& [id, copy] : store.In(ns_)) {
      if (id.IsWorkload() || needed.contains(id) || copy->deleting) continue;
      const StoredPtr original = scene_.hub.Find(id);
      const bool kept = IsKept(*copy) || (copy->Annotation(kKeepKey) == kKeepIfDeleted &&
                                          (!original || original->deleting));
      if (IsClaim(id) && !kept) continue;
      has_strays_ |= store.FaultAt(id) == nullptr;
      store.Send(kept ? Releasing(id, *copy) : Deleting(id, *copy), scene_.now);
    }
  }

  bool AwaitsAMember(const Stored& policy) const {
    return std::ranges::any_of(
        Report::FromStatus(policy.status).clusters, [&](const Report::Part& part) {
          const auto view = scene_.members.find(part.name);
          return part.share + part.replicas > 0 && view != scene_.members.end() &&
                 !view->second.IsWritable() && !view->second.given_up;
        });
  }

  const Symbol& ns_;
  const Scope& scope_;
  Scene& scene_;
  std::set<ObjectId> unfinished_;  // Policies.
  bool has_strays_ = false;
};

}  // namespace

void Sweep(const Symbol& ns, const Scope& scope, Scene& scene) { Sweeper(ns, scope, scene).Run(); }

bool IsDrained(const MemberView& view) {
  return view.given_up ||
         (view.IsWritable() && std::ranges::all_of(view.store.objects(), [](const auto& entry) {
            return IsClaim(entry.first);
          }));
}

}  // namespace berth::federation
