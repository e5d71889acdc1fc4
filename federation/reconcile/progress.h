#pragma once

#include "federation/reconcile/removal.h"

// Whether a member's copy of a workload runs, and what to do if it does not.
namespace berth::federation {

// What the copy or its pods report as wrong, under Kubernetes' reason for it.
std::optional<Notice> TroubleOf(const MemberWorkload& member_copy);

// For a writable member with a share. `wanted` replicas must be ready, and `fault` is of the last
// writes.
MemberProgress ProgressOf(const WorkloadState& workload, const MemberWorkload& member_copy,
                          int64_t wanted, const std::optional<Notice>& fault);

// For replicas that have a node and stay unready: reports them, and if the policy says so and
// another member runs the same revision, limits the member's share. Call it once every member's
// progress is known. Returns whether the limit has changed.
bool LimitShareIfUnready(WorkloadState& workload, const MemberWorkload& member_copy,
                         WorkloadStatus::ClusterStatus& cluster_status,
                         const ReconcileContext& context);

inline constexpr std::string_view kUnreadyReason = "Unready";

// Has the members' demand set the total, if an autoscaler is for that. Returns whether it has
// changed.
bool Autoscale(WorkloadState& workload, std::span<const MemberWorkload> copies,
               const ReconcileContext& context);

}  // namespace berth::federation
