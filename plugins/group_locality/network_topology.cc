#include "plugins/group_locality/network_topology.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "plugins/api/pod_group.h"
#include "plugins/group_locality/cluster_totals.h"

namespace berth::group {

// Like levels of different sources are neighbours, since a node may carry several sets.
std::vector<Symbol> WellKnownLevels() {
  return {names::kZone,
          Symbol("topology.k8s.aws/network-node-layer-1"),
          Symbol("fabric.topograph.run/tier-2"),
          Symbol("network.topology.nvidia.com/core"),
          Symbol("network.topology.nvidia.com/datacenter"),
          Symbol("cloud.google.com/gce-topology-block"),
          Symbol("topology.k8s.aws/network-node-layer-2"),
          Symbol("oci.oraclecloud.com/host.network_block_id"),
          Symbol("fabric.topograph.run/tier-1"),
          Symbol("network.topology.nvidia.com/spine"),
          Symbol("cloud.google.com/gce-topology-subblock"),
          Symbol("topology.k8s.aws/network-node-layer-3"),
          Symbol("fabric.topograph.run/tier-0"),
          Symbol("network.topology.nvidia.com/block"),
          Symbol("network.topology.nvidia.com/leaf"),
          Symbol("oci.oraclecloud.com/host.rack_id"),
          Symbol("accelerator.topograph.run/domain"),
          Symbol("network.topology.nvidia.com/accelerator"),
          Symbol("nvidia.com/gpu.clique"),
          Symbol("accelerator.topograph.run/sub-domain"),
          Symbol("cloud.google.com/gce-topology-host")};
}

NetworkTopology::NetworkTopology(const ClusterView& cluster, std::span<const Symbol> levels,
                                 const Symbol& within)
    : whole_cluster_(within == kWholeCluster) {
  const auto& totals = cluster.Track<ClusterTotals>();
  for (const Symbol& key : levels) {
    if (totals.HasLabel(key)) keys_.push_back(key);
  }
  if (const auto level = std::ranges::find(keys_, within); level != keys_.end()) {
    within_level_ = level - keys_.begin();
  } else if (!within.empty()) {
    keys_.insert(keys_.begin(), within);
  }
  tree_ = cluster.Track<DomainTrees>().For(keys_);
}

std::optional<DomainId> NetworkTopology::DomainOf(const NodeInfo& node) const {
  const DomainId domain = tree_->PathOf(node)[within_level_];
  return whole_cluster_ || tree_->Labelled(domain) ? std::optional(domain) : std::nullopt;
}

std::optional<DomainId> NetworkTopology::DomainOfMost(const NodeCounts& members) const {
  std::map<DomainId, int64_t> counts;
  for (const auto& [node, count] : members) {
    if (!node->exists()) continue;
    if (const auto domain = DomainOf(*node)) counts[*domain] += count;
  }
  if (counts.empty()) return std::nullopt;
  return std::ranges::max_element(counts, {}, [](const auto& c) { return c.second; })->first;
}

std::string NetworkTopology::NameOf(const NodeInfo& node) const {
  std::vector<std::string> parts;
  for (const Symbol& key : std::span(keys_).first(within_level_ + 1)) {
    if (const Symbol* value = node.labels().Find(key)) parts.push_back(value->str());
  }
  return Join(parts, "/");
}

}  // namespace berth::group
