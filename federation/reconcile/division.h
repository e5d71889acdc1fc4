#pragma once

#include "federation/allocator/allocate.h"
#include "federation/reconcile/workload_state.h"

namespace berth::federation {

// The reason of a member that could not be seen when a workload without a record was first planned.
inline constexpr std::string_view kNotYetSeen =
    "it has not been seen yet, and may already run this workload";

// Allocate, with what a running federation adds to the facts: the last plan, members that are
// unreachable, recovering or leaving, and replicas that stayed Pending. Sets what the workload
// keeps "from its last plan", up to `shortfalls`.
absl::StatusOr<Plan> DivideLive(WorkloadState& workload, const Hub& hub, const MemberViews& members,
                                const Subject& subject, int64_t total,
                                std::vector<ClusterFacts> clusters);

}  // namespace berth::federation
