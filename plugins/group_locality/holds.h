#pragma once

#include <vector>

#include "plugins/group_locality/room.h"

namespace berth::group {

// The plugin's arguments.
struct Settings {
  std::vector<Symbol> levels;
  absl::Duration timeout;
  double max_held_share = 0;  // For one namespace, as a share of the cluster.

  // A resubmitted group may not reuse a hold that is this old.
  absl::Duration stale() const { return timeout / 2; }
  // A hold that was not used still counts against its namespace until it is this old.
  absl::Duration retention() const { return 2 * timeout; }

  const PodGroupTracker& GroupsOf(const ClusterView& cluster) const {
    return cluster.Track<PodGroupTracker>(absl::ToInt64Nanoseconds(retention()));
  }
};

// The room that one pod may not use because it is held for incomplete groups, by node.
class Holds {
 public:
  // `spec` is empty for a pod that has none.
  static absl::StatusOr<Holds> Against(const CycleInput& input, const PodGroupSpec& spec,
                                       const Settings& settings);

  const HeldByNode& held() const { return held_; }
  // The share of the cluster that counts against the pod's namespace, its own group's aside.
  double namespace_share() const { return namespace_share_; }
  // Whether a group could hold `share` more, or is alone in its namespace.
  bool IsWithinCap(double share) const;

  Verdict Check(const NodeInfo& node) const;
  int64_t Room(const NodeInfo& node) const;
  Findings Explain(const NodeInfo& node) const;

 private:
  // For how many pods a group holds room: against other groups with berth.dev/group-within, and
  // against all pods, which maxHeldPercent limits.
  struct HoldSize {
    const Group* group = nullptr;
    int64_t from_groups = 0;
    int64_t from_all = 0;
  };

  Holds(const CycleInput& input, const Settings& settings);

  std::vector<HoldSize> SizeHolds(const PodGroupSpec& spec);
  absl::Status AssignNodes(const HoldSize& hold, int64_t against_pod, HeldByNode& all);

  CycleInput input_;
  const Settings& settings_;
  const PodGroupTracker& groups_;
  const ClusterTotals& totals_;
  HeldByNode held_;
  double namespace_share_ = 0;
};

// Removes berth.dev/group-within.
Remedy RemoveWithinRule();

}  // namespace berth::group
