#pragma once

#include <memory>
#include <vector>

#include "kube/model/domain_tree.h"
#include "plugins/api/plugin.h"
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

  const DomainTree& tree() const { return *tree_; }
  void SetSums(std::vector<int64_t> sums) { sums_ = std::move(sums); }

  // For Stages::classify. A domain of one node changes only with that node, so its sum stands for
  // it.
  void Classify(const NodeInfo& node, NodeClass& node_class) const {
    const DomainId domain = DomainOf(node);
    const bool alone = tree_->HasOneNode(domain) && tree_->Labelled(domain);
    node_class.insert(node_class.end(), {alone ? -1 : int64_t{domain}, alone ? sums_[domain] : 0});
  }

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
