#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "federation/reconcile/desired_object.h"
#include "federation/reconcile/revision.h"
#include "federation/reconcile/rollout.h"

namespace berth::federation {

// How far one member has come with a workload, or with a policy's other objects.
struct MemberProgress {
  bool current = false;  // It has what the hub has now.
  bool ready = false;    // And all of that runs.
  std::string why_not;
  std::optional<absl::Time> failed_at;  // Waiting is of no use.
};

// What a policy lets a member be sent.
enum class Delivery : uint8_t {
  kCurrent,
  kRollBack,  // The good revision.
  kWait,      // What it has stays, but for the count. What it lacks comes from the good revision.
  kSuspended,
};

// An object of an ObjectBinding, as one member is to have it.
struct WholeObject {
  DesiredObject desired;
  bool selected = false;         // Otherwise one that is selected names it.
  std::optional<ObjectId> role;  // See RoleToPrecede.
};

// A policy, in one namespace.
struct PolicyState {
  // Its objects in one member.
  struct MemberObjects {
    std::vector<WholeObject> current;
    std::vector<WholeObject> good;
    MemberProgress progress;
    // Of those that come before the workloads: whether all are there, and whether each is there or
    // has been refused.
    bool settings_sent = false;
    bool settings_settled = false;
  };

  Delivery DeliveryTo(const Member& member) const;
  // Whether the member runs a revision that has yet to pass its stage.
  bool IsOnTrial(const Member& member) const;
  bool IsRollingOut() const {
    return policy->propagation.rollout &&
           (stored.revision != revision.hash || stored.phase != RolloutStatus::Phase::kComplete);
  }

  const Policy* policy = nullptr;
  UnstructuredPtr object;
  std::vector<ObjectId> workloads;  // Those for which it is in force.
  std::vector<Notice> errors;
  std::vector<Notice> unsent;  // Why some of what it selects goes nowhere.

  ObjectBinding objects;
  std::map<Symbol, MemberObjects> objects_by_member;
  std::vector<Notice> object_problems;
  bool objects_invalid = false;  // Their copies are then left as they are.
  bool objects_dispatched = false;

  // With a rollout.
  Revision revision;
  RolloutStatus stored;
  std::shared_ptr<const Hub> good;  // Null unless it differs from `revision`, and is kept.
  absl::Time wake_at = absl::InfiniteFuture();
  // The last check of a stage that could not start.
  std::string why_blocked;
  absl::Time check_again_at = absl::InfinitePast();
};

}  // namespace berth::federation
