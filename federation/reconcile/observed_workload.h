#pragma once

#include <map>
#include <string>

#include "federation/reconcile/member_view.h"
#include "federation/reconcile/moves.h"

namespace berth::federation {

// What a member shows of one workload.
struct ObservedWorkload {
  UnstructuredPtr copy;       // Null if it has none of ours.
  ReplicaCounts copy_counts;  // Without the share.
  int64_t scheduled = 0;
  std::map<Symbol, int64_t> pods_by_zone;
  Symbol why_pending;
  PodPtr failing_pod;  // One with a start_error.

  static ObservedWorkload Of(const ObjectId& workload, const MemberView& view);
};

}  // namespace berth::federation
