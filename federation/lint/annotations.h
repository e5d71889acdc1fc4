#pragma once

#include "federation/policy/hub.h"

namespace berth::federation {

// berth.dev/ annotations and labels of pods and workloads that are misspelt, malformed or
// misplaced.
void LintAnnotations(const Hub& hub, Problems& problems);

}  // namespace berth::federation
