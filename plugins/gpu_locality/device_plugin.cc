#include "plugins/gpu_locality/device_plugin.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <tuple>

namespace berth::gpu {
namespace {

constexpr int64_t kMaxSteps = 400'000;  // Some milliseconds; no 8-GPU node comes near it.
constexpr size_t kMaxAnswers = 4096;

GpuSet Lowest(GpuSet gpus) { return gpus & -gpus; }

// One search through the policy's choices, within a budget of steps.
class Search {
 public:
  explicit Search(const Topology& topology) : topology_(topology) {}

  bool exhausted() const { return steps_ > kMaxSteps; }

  // Calls visit(chosen | s) for each s of `count` GPUs from `pool`.
  template <typename Visit>
  void Subsets(GpuSet pool, int count, GpuSet chosen, const Visit& visit) {
    if (count == 0) {
      ++steps_;
      return visit(chosen);
    }
    for (; std::popcount(pool) >= count && !exhausted(); pool &= pool - 1) {
      Subsets(pool & (pool - 1), count - 1, chosen | Lowest(pool), visit);
    }
  }

  std::vector<GpuSet> Outcomes(GpuSet free, GpuRequest request) {
    std::vector<GpuSet> outcomes;
    const bool preferred = request.preferred && !topology_.arbitrary_pick && request.count > 1 &&
                           !ShortGroupCanWin(free, request.count);
    Subsets(free, request.count, 0, [&](GpuSet group) {
      if (!preferred || CanWin(group, free, request.count)) outcomes.push_back(group);
    });
    return outcomes;
  }

 private:
  // Of the ways to split some GPUs: the best total, and the least that the top group of a split
  // with that total can score.
  struct Split {
    int total = 0;
    int top = 0;
  };

  int Score(GpuSet group) const {
    int score = 0;
    for (; group != 0; group &= group - 1) {
      for (GpuSet others = group & (group - 1); others != 0; others &= others - 1) {
        const Link& link = topology_.links[std::countr_zero(group)][std::countr_zero(others)];
        score += 10 * (static_cast<int>(link.pcie) + 1);
        // The plugin sees only NVLinks that end at the peer itself.
        if (!topology_.nvswitch) score += 100 * std::min(link.nvlinks, 18);
      }
    }
    return score;
  }

  Split BestSplit(GpuSet gpus, int size) {
    if (gpus == 0 || exhausted()) return {};
    if (const auto known = splits_.find({gpus, size}); known != splits_.end()) return known->second;
    Split best{.total = -1};
    const auto consider = [&](GpuSet group) {
      const int score = Score(group);
      const Split rest = BestSplit(gpus & ~group, size);
      const Split split{rest.total + score, std::max(rest.top, score)};
      if (std::tie(split.total, best.top) > std::tie(best.total, split.top)) best = split;
    };
    const int count = std::popcount(gpus);
    for (const int members : {size, count % size}) {
      if (members > 0) Subsets(gpus & (gpus - 1), members - 1, Lowest(gpus), consider);
    }
    return splits_[{gpus, size}] = best;
  }

  bool CanWin(GpuSet group, GpuSet free, int size) {
    const int score = Score(group);
    const Split rest = BestSplit(free & ~group, size);
    return score + rest.total == BestSplit(free, size).total && score >= rest.top;
  }

  // The leftover group can outscore every full one, and then the plugin gives no usable answer.
  bool ShortGroupCanWin(GpuSet free, int size) {
    const int leftover = std::popcount(free) % size;
    bool can_win = false;
    if (leftover < 2) return false;
    Subsets(free, leftover, 0, [&](GpuSet group) { can_win |= CanWin(group, free, size); });
    return can_win;
  }

  const Topology& topology_;
  absl::flat_hash_map<std::pair<GpuSet, int>, Split> splits_;
  int64_t steps_ = 0;
};

bool AllLinksAlike(const Topology& topology, GpuSet gpus) {
  const Closeness worst = topology.WorstWithin(gpus);
  for (size_t a = 0; a < topology.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      if ((gpus >> a & gpus >> b & 1) != 0 && topology.Between(a, b) != worst) return false;
    }
  }
  return true;
}

// The parts of `free` that the kubelet may offer the device plugin, to choose `count` from.
std::vector<GpuSet> Pools(GpuSet free, int count, const std::vector<GpuSet>& numa_nodes) {
  std::vector<GpuSet> pools;
  for (const GpuSet gpus : numa_nodes) {
    if (std::popcount(free & gpus) >= count) pools.push_back(free & gpus);
  }
  if (pools.empty()) pools.push_back(free);
  return pools;
}

// The possible states: the GPUs still free, and those the pod has so far.
using Possibilities = absl::flat_hash_set<std::pair<GpuSet, GpuSet>>;

Possibilities AfterAllocating(const Possibilities& possibilities, GpuRequest request, bool own,
                              const std::vector<GpuSet>& numa_nodes, Search& search) {
  Possibilities next;
  for (const auto& [left, held] : possibilities) {
    for (const GpuSet pool :
         request.preferred ? Pools(left, request.count, numa_nodes) : std::vector{left}) {
      for (const GpuSet chosen : search.Outcomes(pool, request)) {
        next.emplace(left & ~chosen, own ? held | chosen : 0);
      }
    }
  }
  return next;
}

// Leaves free only the NUMA node that all of the pod's GPUs will come from.
Possibilities WithinOneNumaNode(const Possibilities& possibilities,
                                const std::vector<GpuRequest>& requests,
                                const std::vector<GpuSet>& numa_nodes) {
  int total = 0;
  for (const GpuRequest& request : requests) total += request.count;
  Possibilities next;
  for (const auto& [left, held] : possibilities) {
    for (const GpuSet pool : Pools(left, total, numa_nodes)) next.emplace(pool, held);
  }
  return next;
}

}  // namespace

std::optional<std::vector<GpuSet>> DevicePlugin::PossibleSets(GpuSet free, int count) const {
  Search search(topology_);
  std::vector<GpuSet> sets = search.Outcomes(free, {count});
  if (search.exhausted()) return std::nullopt;
  std::ranges::sort(sets);
  return sets;
}

Closeness DevicePlugin::WorstOutcome(const AllocationState& state) const {
  if (const auto known = answers_.find(state); known != answers_.end()) return known->second;
  if (answers_.size() >= kMaxAnswers) answers_.clear();
  return answers_[state] = Explore(state);
}

Closeness DevicePlugin::Explore(const AllocationState& state) const {
  const GpuSet free = topology_.all() & ~state.in_use;
  const GpuSet reachable = state.released > 0 ? topology_.all() : free;
  if (AllLinksAlike(topology_, reachable)) return topology_.WorstWithin(reachable);

  Search search(topology_);
  Possibilities possibilities;
  search.Subsets(state.in_use, state.released, free,
                 [&](GpuSet f) { possibilities.emplace(f, 0); });
  std::vector<GpuSet> numa_nodes;
  if (state.alignment != Alignment::kNone) numa_nodes = topology_.ByNumaNode();
  for (const GpuRequest& request : state.earlier) {
    possibilities = AfterAllocating(possibilities, request, /*own=*/false, numa_nodes, search);
  }
  if (state.alignment == Alignment::kPod)
    possibilities = WithinOneNumaNode(possibilities, state.own, numa_nodes);
  for (const GpuRequest& request : state.own) {
    possibilities = AfterAllocating(possibilities, request, /*own=*/true, numa_nodes, search);
  }
  if (search.exhausted()) return topology_.WorstWithin(reachable);

  Closeness worst = kClosest;
  for (const auto& [left, held] : possibilities)
    worst = std::min(worst, topology_.WorstWithin(held));
  return worst;
}

}  // namespace berth::gpu
