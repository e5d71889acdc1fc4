#pragma once

#include <optional>

#include "kube/model/device_allocator.h"
#include "plugins/gpu_locality/topology.h"

namespace berth::gpu {

// Both take an allocator whose first fit has succeeded, and return the worst link between the pod's
// GPUs: unset if it has fewer than two. `topology` may be null.

// Replaces the allocator's picks with the best. In order of importance: the worst link between the
// GPUs; shares on GPUs that are shared already; the sum of the links; the other devices, such as
// NICs, near the GPUs; the tightest fit of a share; and the least harm to the sets that stay free.
std::optional<Closeness> ChooseDevices(dra::Allocator& allocator, const dra::PodClaims& claims,
                                       const Topology* topology);
// For a pick that is kube-scheduler's, and so may be of any GPUs that the requests select.
std::optional<Closeness> WorstOfAnyPick(dra::Allocator& allocator, const dra::PodClaims& claims,
                                        const Topology* topology);

}  // namespace berth::gpu
