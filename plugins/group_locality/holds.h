#pragma once

#include <vector>

#include "plugins/group_locality/room.h"

namespace berth::group {

// The plugin's arguments.
struct Terms {
  std::vector<Symbol> levels;
  absl::Duration timeout;
  double most_held = 0;  // For one namespace, as a share of the cluster.
  RoomCounter room;

  // A group whose hold is this old may not start on it.
  absl::Duration stale() const { return timeout / 2; }
  // A hold that was not used still counts against its namespace until it is this old.
  absl::Duration memory() const { return 2 * timeout; }
};

// The room that is held against one pod, laid out on nodes.
class Holds {
 public:
  // `wish` is empty for a pod that has none.
  static absl::StatusOr<Holds> Against(const CycleInput& input, const Wish& wish,
                                       const Terms& terms);

  const Kept& kept() const { return kept_; }
  // The share of the cluster that counts against the pod's namespace, its own group's aside.
  double namespace_share() const { return namespace_share_; }
  // Whether a group could hold `share` more, or is alone in its namespace.
  bool Admit(double share) const;

  Verdict Check(const NodeInfo& node) const;
  int64_t Room(const NodeInfo& node) const;
  Findings Explain(const NodeInfo& node) const;

 private:
  // What one group keeps from other confined groups, and the part of it that it keeps from all.
  struct Claim {
    const Group* group = nullptr;
    int64_t from_groups = 0;
    int64_t from_all = 0;
  };

  Holds(const CycleInput& input, const Terms& terms);

  std::vector<Claim> Apportion(const Wish& wish);
  absl::Status LayOut(const Claim& claim, int64_t against_pod, Kept& all);

  CycleInput input_;
  const Terms& terms_;
  const Roster& roster_;
  const Inventory& inventory_;
  Kept kept_;
  double namespace_share_ = 0;
};

// Gives up berth.dev/group-within.
Remedy Unconfine();

}  // namespace berth::group
