#pragma once

#include <vector>

#include "kube/model/pod.h"
#include "plugins/gpu_locality/device_plugin.h"

// What a pod asks of a node's GPUs. The scheduler and the agent must read it alike.
namespace berth::gpu {

// A pod's draws, for a pod that fits on a node with a topology.
std::vector<Draw> DrawsOf(const Pod& pod, const Symbol& resource);

struct Wish {
  Closeness least = kAcrossSockets;
  std::string_view unmet;
};

// From berth.dev/gpu-link.
absl::StatusOr<Wish> WishOf(const Pod& pod);

}  // namespace berth::gpu
