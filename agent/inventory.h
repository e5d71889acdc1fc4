#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plugins/gpu_locality/topology.h"

namespace berth::agent {

// The node's GPUs, in nvidia-smi's order.
struct Inventory {
  std::vector<std::string> uuids;
  gpu::Topology topology;
};

// What nvidia-smi prints when it is given these arguments.
using Smi = std::function<absl::StatusOr<std::string>(std::vector<std::string> arguments)>;

absl::StatusOr<Inventory> TakeInventory(const Smi& smi);

}  // namespace berth::agent
