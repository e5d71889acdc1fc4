#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <string>
#include <vector>

#include "engine/bookings.h"
#include "engine/plan.h"

namespace berth {

// The bookings that Berth has made for a unit ahead of kube-scheduler's calls.
struct Reservation {
  enum class Phase : uint8_t {
    kDraining,  // Its nodes take no new pods, until enough of theirs have ended.
    kEvicting,  // Its victims have yet to go.
    kReady,     // The room is free. Filter gives each member its node.
    kBinding,   // All members of a group that starts together have reached Bind.
  };
  struct Member {
    PodPtr pod;
    Symbol node;
    bool filtered = false;    // kube-scheduler has accepted the node.
    bool at_barrier = false;  // It has called Bind.
    bool nominated = false;   // Berth has sent kube-scheduler to the node.
  };

  Member* Find(const Symbol& uid);
  bool has_barrier() const { return is_group && together; }

  ObjectKey key;
  uint64_t number = 0;  // Tells it from an earlier one of the unit.
  std::string name;     // The unit's.
  Phase phase = Phase::kReady;
  bool is_group = false;
  bool confined = false;  // To one domain.
  bool together = false;
  int32_t priority = 0;
  std::vector<Member> members;  // Those that the watch does not show bound.
  std::vector<PodPtr> victims;
  bool preempted = false;  // Its room is, or was, that of victims.
  bool evictions_sent = false;
  bool evictions_under_way = false;
  bool any_bound = false;
  absl::Time deadline;  // Any progress puts it off.
};

// Keeps reservations and their bookings in step. A reservation ends whole: when its members are
// bound, when one of them goes or fails before any is bound, or at its deadline.
class Reservations {
 public:
  using Map = std::map<ObjectKey, Reservation>;

  Reservations(const ClusterView& cluster, Bookings& bookings)
      : cluster_(cluster), bookings_(bookings) {}

  Map& all() { return by_key_; }
  Reservation* Find(const ObjectKey& key);
  Reservation* OfPod(const Symbol& uid);
  // Whether the pod's place may still be planned again.
  bool IsTentative(const Symbol& uid);
  // The nodes of those whose room is not free yet.
  // Each has the reason to give a pod that it refuses.
  absl::flat_hash_map<Symbol, std::string> AwaitedNodes() const;
  // Grows whenever a Bind that waits at a barrier may have its answer.
  uint64_t generation() const { return generation_; }

  // In place of any that its members are in.
  Reservation& Reserve(const SchedulingUnit& unit, const Plan& plan, Reservation::Phase phase);
  void Release(const ObjectKey& key);

  // Whether a unit may take that room: if its priority is higher, or it would complete a group that
  // runs in part and might otherwise never end.
  static bool YieldsTo(const Reservation& reservation, const SchedulingUnit& unit);
  void RemoveOwn(const SchedulingUnit& unit, WhatIf& what_if);
  // False if none yields.
  bool RemoveYielding(const SchedulingUnit& unit, WhatIf& what_if) const;
  // Releases those that yield and have a booking on the node.
  void Displace(const SchedulingUnit& unit, const Symbol& node);

  // Filter is returning the decision's node for a member. Without a barrier, that makes its booking
  // an ordinary one.
  void Filtered(Decision decision);
  // Gives each of two members the other's node.
  void Swap(Reservation::Member& a, Reservation::Member& b);
  // The member has called Bind. Returns whether all have.
  bool Arrive(const Symbol& uid);
  void BindEnded(const Symbol& uid, BindOutcome outcome);
  // The watch shows that the pod is bound, or will never be.
  void Forget(const Symbol& uid, bool bound);

  // Releases those that are past their deadline.
  void Expire();

 private:
  void RemoveMember(Reservation& reservation, const Symbol& uid);
  void Extend(Reservation& reservation) const;
  bool IsProgressing(const Reservation& reservation) const;

  const ClusterView& cluster_;
  Bookings& bookings_;
  Map by_key_;
  absl::flat_hash_map<Symbol, Reservation*> by_uid_;
  uint64_t generation_ = 0;
};

}  // namespace berth
