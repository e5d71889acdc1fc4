#pragma once

#include <map>
#include <set>
#include <vector>

#include "federation/reconcile/member_status.h"
#include "federation/reconcile/replanning.h"
#include "federation/reconcile/sweep.h"

namespace berth::federation {

struct Settings {
  Timing timing;
  Gate gate;
  Profiles profiles;
};

// A federation's controller without its I/O: it is told what was seen, and says what to write. A
// site is a member's name, or empty for the hub. Not thread-safe.
class Reconciler {
 public:
  Reconciler(const Settings& settings, Symbol hub_id)
      : settings_(settings), hub_id_(std::move(hub_id)) {}

  // An object of the hub, or one of ours in a member. Null if a watch reports its deletion.
  void Saw(const Symbol& site, const ObjectId& id, StoredPtr object);
  // These are all of their kind.
  void SawAll(const Symbol& site, const Symbol& kind, std::span<const ObjectPtr> objects);
  // The same two for what a member's room is counted from.
  void SawInWorld(const Symbol& member, Kind kind, const ObjectKey& key, ObjectPtr object);
  void SawAllInWorld(const Symbol& member, Kind kind, std::span<const ObjectPtr> objects);
  void Probed(const Symbol& member, Probe probe);
  void Wrote(const Symbol& site, const ObjectId& id, Outcome outcome, absl::Time now);
  // No write that is under way will be reported.
  void Reconnected(const Symbol& member);

  // Call these two in turn, once the hub has been listed. The first may take long, so tell the news
  // between them.
  std::vector<Decision> Decide(absl::Time now);
  std::map<Symbol, std::vector<Write>> Act(absl::Time now, bool hub_is_current);

  // Deletes an orphan, or scales it down to what is wanted, because a user says so.
  std::optional<Write> Prune(const Orphan& orphan, absl::Time now);

  // By namespace, and then by member.
  std::vector<Orphan> Orphans() const;
  // Those that were found since the last call.
  std::vector<Orphan> TakeNewOrphans() { return std::exchange(new_orphans_, {}); }
  const Store& hub() const { return hub_; }
  const MemberViews& members() const { return members_; }
  const std::map<Symbol, Scope>& scopes() const { return scopes_; }
  // It rises when a KubeFedCluster or a Secret beside one changes.
  uint64_t access_changes() const { return access_changes_; }
  // By cluster and label.
  const std::map<std::pair<Symbol, Symbol>, int64_t>& label_changes() const {
    return label_changes_;
  }

 private:
  Store* StoreOf(const Symbol& name);
  Tracked* Find(const ObjectId& id);
  std::span<const Orphan> OrphansIn(const Symbol& ns) const;
  Scene SceneAt(absl::Time now, bool hub_is_current);
  void Update(const Symbol& site, const ObjectId& id, StoredPtr object);
  // Marks what has to be looked at again after news of an object.
  void Touch(const Symbol& site, const ObjectId& id);
  void TouchAll();
  void RefuseTwins(MemberView& view);

  void UpdateMembers(absl::Time now);
  void ReadScopes();
  void FindDue(absl::Time now);
  bool AwaitsFirstProbe(absl::Time now) const;
  MemberFindings FindingsOn(const MemberView& view, const Scene& scene) const;
  void ActOnMembers(Scene& scene);
  void ActOnWorkloads(Scene& scene);
  bool AreAllMembersBusy() const;
  void Publish(Scene& scene);
  void SweepScopes(Scene& scene);
  void OnOrphansChanged(std::span<const Orphan> before, std::span<const Orphan> after);

  const Settings& settings_;
  const Symbol hub_id_;
  Store hub_;
  Deletions deletions_;
  MemberViews members_;
  std::map<Symbol, Scope> scopes_;
  std::map<Symbol, Swept> swept_;  // By namespace, unless empty.
  std::vector<Orphan> new_orphans_;

  uint64_t access_changes_ = 0;
  bool members_changed_ = true;
  bool room_changed_ = false;
  absl::Time next_clock_check_ = absl::InfinitePast();
  absl::Time next_room_check_ = absl::InfinitePast();
  absl::Time next_rebalance_ = absl::InfinitePast();
  absl::Time next_expiry_ = absl::InfinitePast();
  bool hub_was_current_ = true;
  std::set<Symbol> to_read_;
  std::map<Symbol, std::set<ObjectId>> to_plan_;  // By namespace.
  std::set<ObjectId> to_dispatch_;
  std::set<ObjectId> to_record_;
  std::set<ObjectId> to_publish_;  // Policies.
  std::set<Symbol> to_sweep_;
  std::set<Symbol> to_describe_;  // Members.

  std::map<Symbol, std::vector<Symbol>> changing_labels_;  // Counted once the status says so.
  std::map<std::pair<Symbol, Symbol>, int64_t> label_changes_;
};

// Of a KubeFedCluster.
ObjectId MemberId(const Symbol& name);

}  // namespace berth::federation
