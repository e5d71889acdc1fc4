#pragma once

#include <optional>

#include "engine/offline/diagnosis.h"
#include "kube/model/what_if.h"

// What the volume controller and the CSI drivers would do.
namespace berth {

// Binds a new claim whose class does not wait for a pod, if a volume exists or can be made.
void ProvisionImmediate(const Claim& claim, WhatIf& what_if);

// Binds the pod's waiting claims on the node, and takes their size from its capacity. If they do
// not fit together, changes nothing and says so.
std::optional<Reason> ProvisionFor(const Pod& pod, const Node& node, WhatIf& what_if);

}  // namespace berth
