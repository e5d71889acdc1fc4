#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kube/model/domain_tree.h"
#include "plugins/group_locality/pod_group_tracker.h"

namespace berth::group {

std::vector<Symbol> WellKnownLevels();

// The cluster's nodes, nested by the levels that some node has.
class NetworkTopology {
 public:
  // A `within` that is not among the levels becomes the widest.
  NetworkTopology(const ClusterView& cluster, std::span<const Symbol> levels, const Symbol& within);

  const DomainTree& tree() const { return *tree_; }
  const std::shared_ptr<const DomainTree>& shared_tree() const { return tree_; }
  size_t depth() const { return keys_.size(); }

  // The rest need a `within`. A node that lacks that label is in no domain.
  std::optional<DomainId> DomainOf(const NodeInfo& node) const;
  // The domain that has most of the members.
  std::optional<DomainId> DomainOfMost(const NodeCounts& members) const;
  NodeSpan NodesIn(DomainId domain) const { return tree_->NodesIn(domain); }
  // The path to the node's domain, as "zone-a/block-1/rack-2".
  std::string NameOf(const NodeInfo& node) const;

 private:
  std::vector<Symbol> keys_;
  size_t within_level_ = 0;
  bool whole_cluster_ = false;
  std::shared_ptr<const DomainTree> tree_;
};

}  // namespace berth::group
