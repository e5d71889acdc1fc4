#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "engine/rebalance/goals.h"

namespace berth::rebalance {
namespace {

struct NodeInUse {
  const NodeInfo* node = nullptr;
  std::vector<PodPtr> pods;
  bool stays = false;  // In use, whatever is moved.
};

// Those that could be freed come first, by their number of pods.
std::vector<NodeInUse> NodesInUse(Mover& mover, const absl::flat_hash_set<const NodeInfo*>& scope) {
  std::vector<NodeInUse> all;
  for (const NodeInfo* node : mover.cluster().nodes()) {
    const bool wanted = scope.contains(node) && MayBeFreed(node->node());
    NodeInUse entry{.node = node, .stays = !wanted};
    for (const PodPtr& pod : node->pods()) {
      if (!OccupiesNode(*pod)) continue;
      entry.pods.push_back(pod);
      entry.stays |= wanted && !mover.movable().Allows(*pod);
    }
    if (!entry.pods.empty()) all.push_back(std::move(entry));
  }
  std::ranges::sort(all, {}, [](const NodeInUse& each) {
    return std::tuple(each.stays, each.pods.size(), each.node->requested().cpu,
                      each.node->name().view());
  });
  return all;
}

bool Empty(NodeInUse& source, NodeSpan targets, Mover& mover) {
  const size_t before = mover.moves().size();
  SortBySize(source.pods, mover.cluster());
  for (const PodPtr& pod : source.pods) {
    Move* move = mover.TryKeepingSpread(pod, targets);
    if (move == nullptr) {
      mover.Undo(before);
      return false;
    }
    move->reason = fmt::format("to free node {}", source.node->name());
  }
  return true;
}

// Pods go from the nodes at the front to those at the back. A node that gains one waits for the
// next pass.
void FreeInOnePass(std::vector<NodeInUse> nodes, Mover& mover, const Progress& progress) {
  std::vector<const NodeInfo*> targets(nodes.size());
  std::ranges::transform(nodes, targets.rbegin(), &NodeInUse::node);
  absl::flat_hash_set<Symbol> gained;
  for (NodeInUse& source : nodes) {
    if (source.stays || source.pods.size() > mover.moves_left()) return;
    if (progress) progress(mover.moves().size(), 0);
    const size_t before = mover.moves().size();
    // The source is the last of the targets. If it remains, it becomes the first.
    if (gained.contains(source.node->name()) || !Empty(source, targets, mover)) {
      std::ranges::rotate(targets, targets.end() - 1);
      continue;
    }
    targets.pop_back();
    for (const Move& move : std::span(mover.moves()).subspan(before)) gained.insert(move.to);
  }
}

}  // namespace

void FreeNodes(Mover& mover, NodeSpan scope, const Progress& progress) {
  const absl::flat_hash_set<const NodeInfo*> wanted(scope.begin(), scope.end());
  size_t before = 0;
  do {
    before = mover.moves().size();
    FreeInOnePass(NodesInUse(mover, wanted), mover, progress);
  } while (mover.moves().size() > before);
}

}  // namespace berth::rebalance
