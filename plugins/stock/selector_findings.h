#pragma once

#include "plugins/api/plugin.h"

namespace berth {

// Each requirement of the pod's nodeSelector that the node fails, and each of the nearest term of
// its required node affinity.
Findings ExplainNodeSelection(const CycleInput& input, const NodeInfo& node);

}  // namespace berth
