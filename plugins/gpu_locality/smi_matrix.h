#pragma once

#include <string_view>

#include "plugins/gpu_locality/topology.h"

namespace berth::gpu {

// Reads the output of `nvidia-smi topo -m`, raw or pasted. Missing rows and fused cells are errors.
// The matrix hides two things, which are inferred: the PCIe level under an NVLink cell is the least
// that the other cells imply, and more than four GPUs that are all linked are taken to have a
// switch.
absl::StatusOr<Topology> ParseSmiMatrix(std::string_view text);

}  // namespace berth::gpu
