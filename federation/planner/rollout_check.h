#pragma once

#include <span>
#include <string>

#include "engine/offline/offline_cluster.h"
#include "federation/policy/member.h"

namespace berth::federation {

// Plays the manifests on a copy of the member, as `berth simulate` does. Returns why a workload's
// rollout would not finish; empty if all would.
std::string WhyRolloutSticks(const OfflineCluster& cache, const Member& member,
                             std::span<const std::string> manifests, absl::Time now);

}  // namespace berth::federation
