#pragma once

#include <string>

#include "federation/policy/hub.h"

namespace berth::federation {

// KubeFed's and Karmada's objects as YAML documents of Berth's kinds, with the workloads that were
// inside Federated objects. What cannot be carried over goes to `problems`.
std::string ConvertToOwnKinds(const Hub& hub, Problems& problems);

}  // namespace berth::federation
