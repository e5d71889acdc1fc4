#pragma once

#include <string>

#include "federation/policy/hub.h"

namespace berth::federation {

// KubeFed's and Karmada's objects as YAML documents of Berth's kinds, with the objects that were
// inside Federated objects. One that is unusable is left out. `problems` becomes the hub's, less
// those that converting mends.
std::string ConvertToOwnKinds(const Hub& hub, Problems& problems);

}  // namespace berth::federation
