#pragma once

#include <optional>
#include <span>
#include <vector>

#include "federation/reconcile/observed_workload.h"
#include "federation/reconcile/origin.h"
#include "federation/reconcile/workload_state.h"

// The one rule for scaling down and deleting in a member. A copy loses replicas only when ready
// ones elsewhere replace them, or when the hub shows that a user lowered the count or deleted the
// workload or its policy. A copy with bound volumes is scaled down only at a user's request, never
// for a move. Anything else leaves an Orphan.
namespace berth::federation {

// A workload in one member.
struct MemberWorkload : ObservedWorkload {
  MemberView* view = nullptr;
  int64_t share = 0;
};

// What the rule allows one of them.
struct RemovalVerdict {
  // Why `replicas` is above the share.
  enum class Hold : uint8_t { kNone, kAwaitsReplacement, kData, kOrphaned };

  int64_t replicas = 0;
  std::optional<Notice> removal;  // If that is fewer than it has, or it is to be deleted.
  bool deletes = false;
  Hold hold = Hold::kNone;
  std::string why;                   // Of the hold.
  OriginAnnotation origin;           // The annotation to write on the copy.
  bool hub_is_same_or_newer = true;  // See IsHubSameOrNewer.
};

// For a workload that a policy places, other than a Job. One for each of `copies`.
std::vector<RemovalVerdict> ApplyRemovalRule(const WorkloadState& workload,
                                             std::span<const MemberWorkload> copies,
                                             const ReconcileContext& context);

// Every write that scales down or deletes in a member is made here, and carries its reason to the
// log. `change` is a merge patch that lowers the count; without one, the object is deleted. While
// the hub's data is stale it does nothing. Returns whether the write was queued.
bool ScaleDownOrDelete(const ObjectId& id, MemberView& view, Notice reason,
                       const ReconcileContext& context, std::optional<Json> change = std::nullopt);

}  // namespace berth::federation
