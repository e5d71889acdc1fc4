#include "kube/model/domain_tree.h"

#include <algorithm>
#include <tuple>

namespace berth {

DomainTree::DomainTree(const ClusterView& cluster, std::span<const Symbol> keys)
    : depth_(keys.size()),
      paths_(cluster.node_slots() * keys.size()),
      nodes_{{cluster.nodes().begin(), cluster.nodes().end()}} {
  absl::flat_hash_map<std::tuple<DomainId, bool, Symbol>, DomainId> children;
  for (const NodeInfo* node : cluster.nodes()) {
    DomainId domain = kRoot;
    for (size_t level = 0; level < depth_; ++level) {
      const bool labelled = node->labels().Has(keys[level]);
      const auto [child, added] = children.try_emplace(
          std::tuple(domain, labelled, node->labels()[keys[level]]), static_cast<DomainId>(size()));
      if (added) {
        parents_.push_back(domain);
        labelled_.push_back(labelled ? 1 : 0);
        nodes_.emplace_back();
      }
      domain = paths_[node->index() * depth_ + level] = child->second;
      nodes_[domain].push_back(node);
    }
    separates_nodes_ &= !Labelled(domain) || HasOneNode(domain);
  }
}

int64_t RoomWithinSkew(std::span<const SkewedDomain> domains, int64_t max_skew) {
  int64_t emptiest = kMaxAmount;  // In the end.
  for (const auto& [pods, room] : domains) emptiest = std::min(emptiest, SaturatingAdd(pods, room));
  int64_t total = 0;
  for (const auto& [pods, room] : domains)
    total = SaturatingAdd(total,
                          std::clamp<int64_t>(SaturatingAdd(emptiest, max_skew) - pods, 0, room));
  return total;
}

std::shared_ptr<const DomainTree> DomainTrees::For(const std::vector<Symbol>& keys) const {
  constexpr size_t kMaxTrees = 64;
  if (trees_.size() >= kMaxTrees && !trees_.contains(keys)) trees_.clear();
  std::shared_ptr<const DomainTree>& tree = trees_[keys];
  if (!tree) tree = std::make_shared<DomainTree>(cluster_, keys);
  return tree;
}

void DomainTrees::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind != Kind::kNode) return;
  if (before == nullptr || after == nullptr || before->labels != after->labels) trees_.clear();
}

}  // namespace berth
