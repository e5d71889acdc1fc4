#pragma once

#include <span>
#include <vector>

#include "kube/model/pod.h"
#include "plugins/gpu_locality/device_plugin.h"

// The kubelet's single-numa-node policy, under which it fails a pod that it cannot align.
namespace berth::gpu {

// The API does not show a kubelet's settings, so the node's owner repeats them in labels.
inline const Symbol kPolicyLabel{"berth.dev/topology-manager-policy"};
inline const Symbol kScopeLabel{"berth.dev/topology-manager-scope"};

Alignment AlignmentOf(const Labels& node_labels);

// The numbers of GPUs that must each come from one NUMA node, in the kubelet's order.
std::vector<int> AlignedCounts(const Pod& pod, const Symbol& resource, Alignment alignment);

// Whether the `counts` can be met whichever GPUs they and the earlier requests get.
// CPUs and memory also steer the kubelet, so it may choose any NUMA node that has room.
bool AlwaysAdmits(const Topology& topology, const AllocationState& state,
                  std::span<const int> counts);

}  // namespace berth::gpu
