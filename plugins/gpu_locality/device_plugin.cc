#include "plugins/gpu_locality/device_plugin.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <bit>
#include <tuple>

namespace berth::gpu {
namespace {

constexpr int64_t kMostSteps = 400'000;  // Some milliseconds; no 8-GPU node comes near it.
constexpr size_t kMostAnswers = 4096;

GpuSet Lowest(GpuSet gpus) { return gpus & -gpus; }

// One search through the policy's choices, within a budget of steps.
class Search {
 public:
  explicit Search(const Topology& topology) : topology_(topology) {}

  bool exhausted() const { return steps_ > kMostSteps; }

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

  std::vector<GpuSet> Outcomes(GpuSet free, Draw draw) {
    std::vector<GpuSet> outcomes;
    const bool guided = draw.guided && draw.count > 1 && !ShortGroupCanWin(free, draw.count);
    Subsets(free, draw.count, 0, [&](GpuSet group) {
      if (!guided || CanWin(group, free, draw.count)) outcomes.push_back(group);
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
std::vector<GpuSet> Offers(GpuSet free, int count, const std::vector<GpuSet>& numa_nodes) {
  std::vector<GpuSet> offers;
  for (const GpuSet gpus : numa_nodes) {
    if (std::popcount(free & gpus) >= count) offers.push_back(free & gpus);
  }
  if (offers.empty()) offers.push_back(free);
  return offers;
}

// Each way that things could stand: the GPUs still free, and those the pod has so far.
using Worlds = absl::flat_hash_set<std::pair<GpuSet, GpuSet>>;

Worlds Advanced(const Worlds& worlds, Draw draw, bool own, const std::vector<GpuSet>& numa_nodes,
                Search& search) {
  Worlds next;
  for (const auto& [left, held] : worlds) {
    for (const GpuSet offer :
         draw.guided ? Offers(left, draw.count, numa_nodes) : std::vector{left}) {
      for (const GpuSet drawn : search.Outcomes(offer, draw)) {
        next.emplace(left & ~drawn, own ? held | drawn : 0);
      }
    }
  }
  return next;
}

// Leaves free only the NUMA node that all of the pod's draws will come from.
Worlds Confined(const Worlds& worlds, const std::vector<Draw>& draws,
                const std::vector<GpuSet>& numa_nodes) {
  int total = 0;
  for (const Draw& draw : draws) total += draw.count;
  Worlds next;
  for (const auto& [left, held] : worlds) {
    for (const GpuSet offer : Offers(left, total, numa_nodes)) next.emplace(offer, held);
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

Closeness DevicePlugin::WorstOutcome(const Situation& situation) const {
  if (const auto known = answers_.find(situation); known != answers_.end()) return known->second;
  if (answers_.size() >= kMostAnswers) answers_.clear();
  return answers_[situation] = Explore(situation);
}

Closeness DevicePlugin::Explore(const Situation& situation) const {
  const GpuSet free = topology_.all() & ~situation.in_use;
  const GpuSet reachable = situation.released > 0 ? topology_.all() : free;
  if (AllLinksAlike(topology_, reachable)) return topology_.WorstWithin(reachable);

  Search search(topology_);
  Worlds worlds;
  search.Subsets(situation.in_use, situation.released, free,
                 [&](GpuSet f) { worlds.emplace(f, 0); });
  std::vector<GpuSet> numa_nodes;
  if (situation.alignment != Alignment::kNone) numa_nodes = topology_.ByNumaNode();
  for (const Draw& draw : situation.earlier) {
    worlds = Advanced(worlds, draw, /*own=*/false, numa_nodes, search);
  }
  if (situation.alignment == Alignment::kPod) worlds = Confined(worlds, situation.own, numa_nodes);
  for (const Draw& draw : situation.own) {
    worlds = Advanced(worlds, draw, /*own=*/true, numa_nodes, search);
  }
  if (search.exhausted()) return topology_.WorstWithin(reachable);

  Closeness worst = kClosest;
  for (const auto& [left, held] : worlds) worst = std::min(worst, topology_.WorstWithin(held));
  return worst;
}

}  // namespace berth::gpu
