#include <algorithm>

#include "engine/rebalance/goals.h"

namespace berth::rebalance {
namespace {

// What a target must be, beside evening out the level in hand. The strictest is tried first.
enum class Strictness : uint8_t { kNodeInUse, kNarrowerLevelsKept, kNone };

class Evener {
 public:
  explicit Evener(Mover& mover) : mover_(mover), cluster_(mover.cluster()) {
    std::vector<const NodeInfo*> nodes(cluster_.nodes().begin(), cluster_.nodes().end());
    std::ranges::sort(nodes, {}, &NodeInfo::name);
    for (int copy = 0; copy < 2; ++copy)
      nodes_twice_.insert(nodes_twice_.end(), nodes.begin(), nodes.end());
  }

  void Improve(const WorkloadId& id, const Spreads::OfWorkload& workload, size_t at) {
    const Distribution& level = workload.levels[at];
    // By domain, a pod that found no target. Those like it will not either.
    absl::flat_hash_map<int32_t, PodPtr> stuck;
    for (const auto& [pod, from] : FromFullestDomains(workload, at)) {
      if (!level.IsUneven() || mover_.moves_left() == 0) return;
      PodPtr& earlier = stuck[level.DomainOf(*from)];
      if (earlier && earlier->spec() == pod->spec()) continue;
      const std::string before = level.Describe();
      if (Move* move = MoveToEmptiest(pod, *from, workload.levels, at)) {
        move->reason = fmt::format("{} is skewed: {}", id.ToString(), before);
      } else {
        earlier = pod;
      }
    }
  }

 private:
  // The pods that may move, in the order that keeps taking from the fullest domain. Within one, the
  // narrower levels decide.
  std::vector<PlacedPod> FromFullestDomains(const Spreads::OfWorkload& workload, size_t at) {
    std::vector<PlacedPod> pods;
    for (const Symbol& uid : workload.pods) {
      const PlacedPod& placed = *cluster_.FindPlacement(uid);
      if (mover_.movable().Allows(*placed.pod)) pods.push_back(placed);
    }
    std::ranges::sort(
        pods, {}, [](const PlacedPod& each) { return std::tie(each.node->name(), each.pod->key); });
    for (size_t i = workload.levels.size(); i-- > at;) {
      const Distribution& level = workload.levels[i];
      absl::flat_hash_map<int32_t, int64_t> taken;
      std::multimap<int64_t, PlacedPod, std::greater<>> ranked;  // Equal keys keep their order.
      for (const PlacedPod& each : pods)
        ranked.emplace(level.PodsAround(*each.node) - taken[level.DomainOf(*each.node)]++, each);
      pods.clear();
      for (const auto& [rank, each] : ranked) pods.push_back(each);
    }
    return pods;
  }

  Move* MoveToEmptiest(const PodPtr& pod, const NodeInfo& from,
                       std::span<const Distribution> levels, size_t at) {
    const Distribution& level = levels[at];
    std::vector<int64_t> helpful;
    for (const auto& [pods, domains] : level.histogram()) {
      if (pods < level.PodsAround(from) && level.ChangeOf(level.PodsAround(from), pods) < 0)
        helpful.push_back(pods);
    }
    for (const int64_t pods : helpful) {
      for (const Strictness strictness :
           {Strictness::kNodeInUse, Strictness::kNarrowerLevelsKept, Strictness::kNone}) {
        const auto kept = strictness == Strictness::kNone ? levels.first(at) : levels;
        const auto accept = [&](const NodeInfo& to) {
          return level.PodsAround(to) == pods &&
                 std::ranges::all_of(kept, [&](auto& l) { return l.ChangeOf(from, to) <= 0; }) &&
                 (strictness != Strictness::kNodeInUse || IsInUse(to));
        };
        if (Move* move = mover_.Try(pod, NextTargets(), accept, Mover::Choice::kBestOfFirstFew))
          return move;
      }
    }
    return nullptr;
  }

  // All nodes, from another one after each move, so that the first few do not get every pod.
  NodeSpan NextTargets() const {
    constexpr size_t kStride = 31;
    const size_t count = nodes_twice_.size() / 2;
    return NodeSpan(nodes_twice_).subspan(mover_.moves().size() * kStride % count, count);
  }

  Mover& mover_;
  const ClusterView& cluster_;
  std::vector<const NodeInfo*> nodes_twice_;
};

}  // namespace

void EvenOut(Mover& mover, const Progress& progress) {
  // With a limit on moves, the worst come first.
  std::multimap<double, const std::pair<const WorkloadId, Spreads::OfWorkload>*, std::greater<>>
      order;
  for (const auto& entry : mover.spreads().all()) {
    const Spreads::OfWorkload& workload = entry.second;
    const auto uneven = std::ranges::find_if(workload.levels, &Distribution::IsUneven);
    if (uneven == workload.levels.end()) continue;
    order.emplace(static_cast<double>(uneven->histogram().rbegin()->first) /
                      static_cast<double>(workload.pods.size()),
                  &entry);
  }
  Evener evener(mover);
  // One workload's moves may leave room for another's.
  for (size_t before = SIZE_MAX;
       std::exchange(before, mover.moves().size()) != mover.moves().size();) {
    for (const auto& [share, entry] : order) {
      if (progress) progress(mover.moves().size(), 0);
      const auto& [id, workload] = *entry;
      for (size_t at = 0; at < workload.levels.size() && mover.moves_left() > 0; ++at) {
        if (workload.levels[at].IsUneven()) evener.Improve(id, workload, at);
      }
    }
  }
}

}  // namespace berth::rebalance
