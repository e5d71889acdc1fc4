#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "plugins/gpu_locality/topology.h"

namespace berth::agent {

// The node's GPUs, in nvidia-smi's order.
struct Inventory {
  std::vector<std::string> uuids;
  gpu::Topology topology;
  std::map<std::string, std::string> uuids_by_device;  // By GKE's name for a GPU, such as nvidia0.
};

// What nvidia-smi prints when it is given these arguments.
using Smi = std::function<absl::StatusOr<std::string>(std::vector<std::string> arguments)>;

absl::StatusOr<Inventory> TakeInventory(const Smi& smi);
// From `nvidia-smi -q`. A GPU's minor number need not be its index.
std::map<std::string, std::string> DeviceFilesIn(std::string_view report);

}  // namespace berth::agent
