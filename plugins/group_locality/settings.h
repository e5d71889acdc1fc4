#pragma once

#include <vector>

#include "plugins/group_locality/pod_group_tracker.h"

namespace berth::group {

// The plugin's arguments.
struct Settings {
  std::vector<Symbol> levels;
  absl::Duration timeout;
  double max_held_share = 0;  // For one namespace, as a share of the cluster.
  absl::Duration reserve_after;

  // A resubmitted group may not reuse a hold that is this old.
  absl::Duration stale() const { return timeout / 2; }
  // A hold that was not used still counts against its namespace until it is this old.
  absl::Duration retention() const { return 2 * timeout; }

  const PodGroupTracker& GroupsOf(const ClusterView& cluster) const {
    return cluster.Track<PodGroupTracker>(absl::ToInt64Nanoseconds(retention()));
  }
  bool operator==(const Settings&) const = default;
};

}  // namespace berth::group
