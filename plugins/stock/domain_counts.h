#pragma once

#include <memory>
#include <vector>

#include "kube/model/domain_tree.h"
#include "plugins/stock/pod_index.h"

namespace berth {

// A sum for each value of one node label. The nodes without the label share one more.
class DomainCounts {
 public:
  DomainCounts(const ClusterView& cluster, const Symbol& key)
      : key_(key), tree_(cluster.Track<DomainTrees>().For({key})), sums_(tree_->size()) {}

  const Symbol& key() const { return key_; }
  size_t size() const { return sums_.size(); }
  DomainId DomainOf(const NodeInfo& node) const { return tree_->TopOf(node); }
  bool HasLabel(const NodeInfo& node) const { return tree_->Labelled(DomainOf(node)); }

  int64_t operator[](const NodeInfo& node) const { return sums_[DomainOf(node)]; }
  int64_t InDomain(DomainId domain) const { return sums_[domain]; }
  void Add(const NodeInfo& node, int64_t amount) { sums_[DomainOf(node)] += amount; }

  // Adds the pods on nodes that have the label. Returns whether there were any.
  bool AddLabelled(const PodsPerNode& pods, int64_t each = 1) {
    bool any = false;
    for (const auto& [node, count] : pods) {
      if (!node->exists() || !HasLabel(*node)) continue;
      Add(*node, count * each);
      any = true;
    }
    return any;
  }

 private:
  Symbol key_;
  std::shared_ptr<const DomainTree> tree_;
  std::vector<int64_t> sums_;
};

}  // namespace berth
