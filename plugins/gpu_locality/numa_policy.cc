#include "plugins/gpu_locality/numa_policy.h"

#include <algorithm>
#include <bit>
#include <set>

namespace berth::gpu {
namespace {

constexpr size_t kMostTallies = 4096;

// Each way that things could stand, as the number of free GPUs in each NUMA node.
using Tally = std::vector<int>;
using Tallies = std::set<Tally>;

// Adds `change` to any one NUMA node that stays between 0 and its size. False if none does.
bool AddAnywhere(const Tally& tally, int change, const Tally& sizes, Tallies& into) {
  bool added = false;
  for (size_t i = 0; i < tally.size(); ++i) {
    if (tally[i] + change < 0 || tally[i] + change > sizes[i]) continue;
    Tally next = tally;
    next[i] += change;
    into.insert(std::move(next));
    added = true;
  }
  return added;
}

// Adds `step` GPUs `times` times, each time anywhere.
Tallies Scattered(Tallies tallies, int times, int step, const Tally& sizes) {
  for (; times > 0 && tallies.size() <= kMostTallies; --times) {
    Tallies next;
    for (const Tally& tally : tallies) {
      if (!AddAnywhere(tally, step, sizes, next)) next.insert(tally);
    }
    tallies = std::move(next);
  }
  return tallies;
}

Tallies AfterDraw(const Tallies& tallies, Draw draw, const Tally& sizes) {
  Tallies next;
  Tallies unaligned;
  for (const Tally& tally : tallies) {
    if (!draw.guided || !AddAnywhere(tally, -draw.count, sizes, next)) unaligned.insert(tally);
  }
  next.merge(Scattered(std::move(unaligned), draw.count, -1, sizes));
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

bool SurelyAdmits(const Topology& topology, const Situation& situation,
                  std::span<const int> counts) {
  if (counts.empty()) return true;
  Tally sizes;
  Tally free;
  for (const GpuSet gpus : topology.ByNumaNode()) {
    sizes.push_back(std::popcount(gpus));
    free.push_back(std::popcount(gpus & ~situation.in_use));
  }
  Tallies tallies = Scattered({free}, situation.released, 1, sizes);
  for (const Draw& draw : situation.earlier) {
    if (tallies.size() > kMostTallies) return false;
    tallies = AfterDraw(tallies, draw, sizes);
  }
  for (const int count : counts) {
    if (tallies.size() > kMostTallies) return false;
    Tallies next;
    for (const Tally& tally : tallies) {
      if (!AddAnywhere(tally, -count, sizes, next)) return false;
    }
    tallies = std::move(next);
  }
  return true;
}

}  // namespace berth::gpu
