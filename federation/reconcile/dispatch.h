#pragma once

#include "federation/reconcile/tracked.h"

namespace berth::federation {

enum class Sequel : uint8_t { kNone, kPlanAgain };

// Takes the members one safe step towards the workload's plan, and brings its report up to date.
Sequel Dispatch(Tracked& workload, Scene& scene);

// Whether a member still has a run of the Job that a user deleted. Its record is the evidence of
// that, and must not be overwritten yet.
bool HasDeletedRun(const Tracked& job, const Scene& scene);

}  // namespace berth::federation
