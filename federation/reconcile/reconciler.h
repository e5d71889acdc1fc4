#pragma once

#include <map>
#include <set>
#include <vector>

#include "federation/reconcile/clean_up.h"
#include "federation/reconcile/member_status.h"
#include "federation/reconcile/replanning.h"
#include "federation/reconcile/work_queue.h"

namespace berth::federation {

struct Settings {
  Timing timing;
  Gate gate;
  Profiles profiles;
};

// A federation's controller without its I/O: it is told what was seen, and says what to write. A
// server_name is a member's name, or empty for the hub. Not thread-safe.
class Reconciler {
 public:
  Reconciler(const Settings& settings, Symbol hub_id)
      : settings_(settings), hub_id_(std::move(hub_id)) {}

  // An object of the hub, or one of ours in a member. Null if a watch reports its deletion.
  void OnObject(const Symbol& server_name, const ObjectId& id, UnstructuredPtr object);
  // These are all of their kind.
  void OnList(const Symbol& server_name, const Symbol& kind, std::span<const ObjectPtr> objects);
  // The same two for a member's nodes, pods and other scheduling objects.
  void OnSchedulingObject(const Symbol& member, Kind kind, const ObjectKey& key, ObjectPtr object);
  void OnSchedulingList(const Symbol& member, Kind kind, std::span<const ObjectPtr> objects);
  void OnProbe(const Symbol& member, Probe probe);
  void OnWriteDone(const Symbol& server_name, const ObjectId& id, WriteOutcome outcome,
                   absl::Time now);
  // No write that is under way will be reported.
  void OnReconnect(const Symbol& member);

  // The kinds beyond those that are always watched, each with an apiVersion if one was given.
  // Answer each with OnKind, and then list and watch it in the hub and in every member.
  std::map<Symbol, std::string> TakeWantedKinds() { return std::exchange(newly_wanted_, {}); }
  // `kind` is null if the hub cannot list it, for the reason in `fault`. That may change later.
  void OnKind(const Symbol& name, const ServedKindPtr& kind, const std::optional<Notice>& fault);
  void OnOldCrds() { has_current_crds_ = false; }

  // Call these two in turn, once the hub has been listed. The first may take long, so deliver
  // events between them. It plans about `first_batch` workloads, so that those can be written
  // meanwhile, and each further call four times as many, until none is left.
  std::vector<PlanChange> Decide(absl::Time now, size_t first_batch = SIZE_MAX);
  bool HasPlansDue() const { return batches_done_ > 0; }
  std::map<Symbol, std::vector<Write>> Act(absl::Time now, bool hub_is_current);

  // For `berth plan`: as if the member had been down for longer than the failover takes.
  void FailOver(const Symbol& member);

  // For `berth prune`: deletes an orphan, or scales it down to what is wanted.
  std::optional<Write> Prune(const Orphan& orphan, absl::Time now);

  // By namespace, and then by member.
  std::vector<Orphan> Orphans() const;
  // Those that were found since the last call.
  std::vector<Orphan> TakeNewOrphans() { return std::exchange(new_orphans_, {}); }
  const Store& hub() const { return hub_; }
  const MemberViews& members() const { return members_; }
  const std::map<Symbol, NamespaceState>& namespaces() const { return namespaces_; }
  // It rises when a KubeFedCluster or a Secret beside one changes.
  uint64_t access_changes() const { return access_changes_; }
  // By cluster and label.
  const std::map<std::pair<Symbol, Symbol>, int64_t>& label_changes() const {
    return label_changes_;
  }

 private:
  Store* StoreOf(const Symbol& name);
  WorkloadState* Find(const ObjectId& id);
  std::span<const Orphan> OrphansIn(const Symbol& ns) const;
  ReconcileContext ContextAt(absl::Time now, bool hub_is_current);
  void Update(const Symbol& server_name, const ObjectId& id, UnstructuredPtr object);
  // Queues the tasks that a change of the object calls for.
  void Enqueue(const Symbol& server_name, const ObjectId& id);
  void EnqueueAll();
  void EnqueueOfHub(const ObjectId& id);
  void EnqueueOfMember(const Symbol& name, const ObjectId& id);
  // Has every namespace read and cleaned up.
  void EnqueueNamespaces();
  void OnHubChange(const ObjectId& id, const UnstructuredPtr& before, const UnstructuredPtr& after);
  void OnMemberChange(const Symbol& name, const ObjectId& id, const UnstructuredPtr& before,
                      const UnstructuredPtr& after);
  void OnRolloutChange(const ObjectId& id, const UnstructuredPtr& before,
                       const UnstructuredPtr& after);
  void WantKinds(const ObjectId& id, const Unstructured& object);
  bool AwaitsKinds(const Symbol& ns) const;
  void RefuseDuplicateMembers(MemberView& view);

  void UpdateMembers(absl::Time now);
  void ReadNamespaces();
  void FindDue(absl::Time now);
  void FindDuePlans(absl::Time now);
  bool AwaitsFirstProbe(absl::Time now) const;
  MemberFindings FindingsOn(const MemberView& view, const ReconcileContext& context) const;
  void ActOnMembers(ReconcileContext& context);
  void ActOnObjects(ReconcileContext& context);
  void PublishPolicies(ReconcileContext& context);
  void CleanUpNamespace(const Symbol& ns, ReconcileContext& context);
  void ActOnWorkloads(ReconcileContext& context);
  bool AreAllMembersBusy() const;
  void Publish(ReconcileContext& context);
  void CleanUpNamespaces(ReconcileContext& context);
  void OnOrphansChanged(std::span<const Orphan> before, std::span<const Orphan> after);

  const Settings& settings_;
  const Symbol hub_id_;
  Store hub_;
  Deletions deletions_;
  MemberViews members_;
  std::map<Symbol, NamespaceState> namespaces_;
  std::map<Symbol, CleanUpResult> clean_up_;  // By namespace, unless empty.
  std::vector<Orphan> new_orphans_;

  std::set<Symbol> wanted_kinds_;
  std::map<Symbol, std::string> newly_wanted_;
  std::map<Symbol, ServedKindPtr> served_kinds_;
  KindFaults kind_faults_;
  bool has_current_crds_ = true;
  // The role of 0.1.0 does not let it write the status of the hub's own objects.
  absl::Time own_status_off_until_ = absl::InfinitePast();

  uint64_t access_changes_ = 0;
  bool members_changed_ = true;
  bool room_changed_ = false;
  absl::Time next_clock_check_ = absl::InfinitePast();
  absl::Time next_room_check_ = absl::InfinitePast();
  absl::Time next_rebalance_ = absl::InfinitePast();
  absl::Time next_expiry_ = absl::InfinitePast();
  bool hub_was_current_ = true;
  WorkQueue queue_;
  size_t batches_done_ = 0;  // Of the plans that are due.

  // Counted when the status write succeeds.
  std::map<Symbol, std::vector<Symbol>> changing_labels_;
  std::map<std::pair<Symbol, Symbol>, int64_t> label_changes_;
};

// Of a KubeFedCluster.
ObjectId MemberId(const Symbol& name);

}  // namespace berth::federation
