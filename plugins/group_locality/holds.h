#pragma once

#include <memory>

#include "plugins/group_locality/held_room.h"

namespace berth::group {

// Keeps one pod out of the room that is held for incomplete groups.
class Holds {
 public:
  // `spec` is empty for a pod that has none.
  static absl::StatusOr<Holds> Against(const CycleInput& input, const PodGroupSpec& spec,
                                       const Settings& settings);

  const HeldByNode& held() const { return room_->by_node(); }
  // The share of the cluster that counts against the pod's namespace, its own group's aside.
  double namespace_share() const { return room_->namespace_share(); }
  // Whether a group could hold `share` more, or is alone in its namespace.
  bool IsWithinCap(double share) const;

  Verdict Check(const NodeInfo& node) const;
  int64_t Room(const NodeInfo& node) const;
  Findings Explain(const NodeInfo& node) const;

 private:
  Holds(const CycleInput& input, const Settings& settings);

  CycleInput input_;
  const Settings& settings_;
  const PodGroupTracker& groups_;
  const ClusterTotals& totals_;
  std::shared_ptr<const HeldRoom> room_;
};

// Removes berth.dev/group-within.
Remedy RemoveWithinRule();

}  // namespace berth::group
