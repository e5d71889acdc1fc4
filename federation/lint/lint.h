#pragma once

#include "federation/lint/gate.h"
#include "federation/planner/planner.h"

namespace berth::federation {

// Every problem of the hub, by file and line. Members without an object of their own, which have no
// labels to check, are told by their having no place.
Problems Lint(const Hub& hub, const Gate& gate, Observations& observations);

}  // namespace berth::federation
