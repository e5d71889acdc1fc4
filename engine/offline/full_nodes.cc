#include "engine/offline/full_nodes.h"

#include <absl/container/flat_hash_map.h>

#include <bitset>

namespace berth {

std::optional<NodeSample> SampleOfFullNodes(const Pod& pod, const Rooms& rooms,
                                            const ClusterView& cluster) {
  using ShortResources = std::bitset<64>;  // By their places in `asked`.
  struct Nearest {
    const NodeInfo* node = nullptr;
    double gap = 0;  // As in a Finding.
    size_t nodes = 0;
  };
  std::vector<std::pair<Symbol, int64_t>> asked;
  pod.request.total.ForEach(
      [&](const Symbol& resource, int64_t amount) { asked.emplace_back(resource, amount); });
  if (asked.size() > ShortResources().size()) return std::nullopt;
  std::vector<int64_t> copies(cluster.node_slots());
  for (const auto& [node, room] : rooms) copies[node->index()] = room;

  absl::flat_hash_map<uint64_t, Nearest> by_short_resources;
  const bool selects_all = pod.node_selector.requirements.empty() && !pod.required_node_affinity;
  for (const NodeInfo* node : cluster.nodes()) {
    // Reading the Node object would take longer than all the rest.
    const bool surely_usable =
        copies[node->index()] > 0 || (selects_all && !node->tainted_or_cordoned());
    if (!surely_usable && !pod.MayUse(node->node())) continue;
    ShortResources are_short;
    double gap = 0;
    for (size_t i = 0; i < asked.size(); ++i) {
      const auto& [resource, amount] = asked[i];
      const int64_t free = std::max<int64_t>(node->Free(resource), 0);
      // Copies never take more than is free, unless the profile ignores the resource.
      if (free / amount < copies[node->index()]) return std::nullopt;
      const int64_t left = free - copies[node->index()] * amount;
      are_short[i] = left < amount;
      if (left < amount) gap += 1 - static_cast<double>(left) / static_cast<double>(amount);
    }
    if (are_short.none()) return std::nullopt;
    Nearest& nearest = by_short_resources[are_short.to_ullong()];
    if (nearest.nodes++ == 0 || gap < nearest.gap ||
        (gap == nearest.gap && node->name() < nearest.node->name()))
      nearest = {node, gap, nearest.nodes};
  }
  if (by_short_resources.empty()) return std::nullopt;
  NodeSample sample;
  for (const auto& [resources, nearest] : by_short_resources) {
    sample.nodes.push_back(nearest.node);
    sample.sizes.push_back(nearest.nodes);
  }
  return sample;
}

}  // namespace berth
