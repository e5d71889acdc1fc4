#include "plugins/gpu_locality/numa_policy.h"

#include <algorithm>
#include <bit>
#include <set>

namespace berth::gpu {
namespace {

constexpr size_t kMaxPossibilities = 4096;

// A possible state: the number of free GPUs in each NUMA node.
using FreeCounts = std::vector<int>;
using FreeCountSets = std::set<FreeCounts>;

// Adds `change` to any one NUMA node that stays between 0 and its size. False if none does.
bool AddAnywhere(const FreeCounts& free, int change, const FreeCounts& sizes, FreeCountSets& into) {
  bool added = false;
  for (size_t i = 0; i < free.size(); ++i) {
    if (free[i] + change < 0 || free[i] + change > sizes[i]) continue;
    FreeCounts next = free;
    next[i] += change;
    into.insert(std::move(next));
    added = true;
  }
  return added;
}

// Adds `step` GPUs `times` times, each time anywhere.
FreeCountSets Scattered(FreeCountSets possible, int times, int step, const FreeCounts& sizes) {
  for (; times > 0 && possible.size() <= kMaxPossibilities; --times) {
    FreeCountSets next;
    for (const FreeCounts& free : possible) {
      if (!AddAnywhere(free, step, sizes, next)) next.insert(free);
    }
    possible = std::move(next);
  }
  return possible;
}

FreeCountSets AfterRequest(const FreeCountSets& possible, GpuRequest request,
                           const FreeCounts& sizes) {
  FreeCountSets next;
  FreeCountSets unaligned;
  for (const FreeCounts& free : possible) {
    if (!request.preferred || !AddAnywhere(free, -request.count, sizes, next))
      unaligned.insert(free);
  }
  next.merge(Scattered(std::move(unaligned), request.count, -1, sizes));
  return next;
}

}  // namespace

Alignment AlignmentOf(const Labels& node_labels) {
  if (node_labels[kPolicyLabel] != "single-numa-node") return Alignment::kNone;
  return node_labels[kScopeLabel] == "pod" ? Alignment::kPod : Alignment::kContainer;
}

std::vector<int> AlignedCounts(const Pod& pod, const Symbol& resource, Alignment alignment) {
  if (alignment == Alignment::kNone) return {};
  const auto total = static_cast<int>(pod.Request(resource));
  if (alignment == Alignment::kPod) return {total};
  std::vector<int> counts;
  for (const DeviceRequest& request : pod.request.devices) {
    if (request.resource != resource) continue;
    if (request.count == total) return {total};
    // Later containers take over an init container's GPUs.
    if (request.role != ContainerRole::kInit) counts.push_back(static_cast<int>(request.count));
  }
  return counts;
}

bool AlwaysAdmits(const Topology& topology, const AllocationState& state,
                  std::span<const int> counts) {
  if (counts.empty()) return true;
  FreeCounts sizes;
  FreeCounts initial;
  for (const GpuSet gpus : topology.ByNumaNode()) {
    sizes.push_back(std::popcount(gpus));
    initial.push_back(std::popcount(gpus & ~state.in_use));
  }
  FreeCountSets possible = Scattered({initial}, state.released, 1, sizes);
  for (const GpuRequest& request : state.earlier) {
    if (possible.size() > kMaxPossibilities) return false;
    possible = AfterRequest(possible, request, sizes);
  }
  for (const int count : counts) {
    if (possible.size() > kMaxPossibilities) return false;
    FreeCountSets next;
    for (const FreeCounts& free : possible) {
      if (!AddAnywhere(free, -count, sizes, next)) return false;
    }
    possible = std::move(next);
  }
  return true;
}

}  // namespace berth::gpu
