#pragma once

#include "federation/reconcile/workload_state.h"

namespace berth::federation {

enum class DispatchResult : uint8_t { kNone, kPlanAgain };

// Takes the members one safe step towards the workload's plan, and brings its report up to date.
DispatchResult Dispatch(WorkloadState& workload, ReconcileContext& context);

// Whether a member still has a run of the Job that a user deleted. Its record is the evidence of
// that, and must not be overwritten yet.
bool HasDeletedRun(const WorkloadState& job, const ReconcileContext& context);

}  // namespace berth::federation
