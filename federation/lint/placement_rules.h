#pragma once

#include <optional>

#include "federation/policy/hub.h"

namespace berth::federation {

// Weights, bounds and spread that contradict each other, or the total if that is known.
void LintNumbers(const Policy& policy, std::optional<int64_t> total,
                 std::span<const Member> members, Problems& problems);

// Names and selectors against the clusters that exist. Says nothing if there are none.
void LintClusters(const Policy& policy, std::span<const Member> members, Problems& problems);
void LintClusterMatch(const ClusterMatch& match, std::span<const Member> members,
                      Problems& problems);

}  // namespace berth::federation
