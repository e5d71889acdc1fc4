#pragma once

#include <vector>

#include "kube/model/pod.h"
#include "plugins/gpu_locality/device_plugin.h"

// What a pod asks of a node's GPUs. The scheduler and the agent must read it alike.
namespace berth::gpu {

// What each container will ask the device plugin for, for a pod that fits on a node with a
// topology.
std::vector<GpuRequest> RequestsOf(const Pod& pod, const Symbol& resource);

struct RequiredLink {
  Closeness least = kAcrossSockets;
  std::string_view unmet;
};

// From berth.dev/gpu-link.
absl::StatusOr<RequiredLink> RequiredLinkOf(const Pod& pod);

}  // namespace berth::gpu
