#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "plugins/gpu_locality/topology.h"

namespace berth::gpu {

// GPUs to be handed to one container.
struct GpuRequest {
  int count = 0;
  bool preferred = true;  // Chosen by GetPreferredAllocation; otherwise they may be any.
  bool operator==(const GpuRequest&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const GpuRequest& request) {
    return H::combine(std::move(state), request.count, request.preferred);
  }
};

// Whose GPUs the kubelet keeps within one NUMA node.
enum class Alignment : uint8_t { kNone, kContainer, kPod };

// What is known of a node when a pod asks for GPUs there.
struct AllocationState {
  Alignment alignment = Alignment::kNone;
  GpuSet in_use = 0;
  int released = 0;                 // So many of those, unknown which, are being given up.
  std::vector<GpuRequest> earlier;  // Made, or about to be, but not in `in_use`.
  std::vector<GpuRequest> own;
  bool operator==(const AllocationState&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const AllocationState& s) {
    return H::combine(std::move(state), s.alignment, s.in_use, s.released, s.earlier, s.own);
  }
};

// A model of how NVIDIA's device plugin chooses whole GPUs. It splits the free GPUs into groups of
// the size asked for, takes the split with the highest sum of link scores, and returns that split's
// best group. Ties fall at random, so every choice has a set of possible outcomes.
class DevicePlugin {
 public:
  explicit DevicePlugin(Topology topology) : topology_(std::move(topology)) {}

  const Topology& topology() const { return topology_; }

  // Every set that a container could get, in order. Unset if that is too much work to find out.
  std::optional<std::vector<GpuSet>> PossibleSets(GpuSet free, int count) const;

  // The worst link that could end up among the pod's own GPUs. There must be enough GPUs for all
  // the requests. If the outcomes are too many to go through, any GPUs are assumed. Remembers
  // answers.
  Closeness WorstOutcome(const AllocationState& state) const;

 private:
  Closeness Explore(const AllocationState& state) const;

  Topology topology_;
  mutable absl::flat_hash_map<AllocationState, Closeness> answers_;
};

}  // namespace berth::gpu
