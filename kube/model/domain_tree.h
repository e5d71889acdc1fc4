#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "kube/model/cluster_view.h"

namespace berth {

using DomainId = uint32_t;

// The cluster's nodes, nested by some labels. A domain is known by its whole path, since a rack's
// name may repeat across zones. Nodes that lack a label form a domain of their own at that level.
class DomainTree {
 public:
  static constexpr DomainId kRoot = 0;

  DomainTree(const ClusterView& cluster, std::span<const Symbol> keys);

  size_t size() const { return parents_.size(); }
  // A parent's id is lower than its children's.
  DomainId Parent(DomainId domain) const { return parents_[domain]; }
  bool Labelled(DomainId domain) const { return labelled_[domain] != 0; }
  DomainId TopOf(const NodeInfo& node) const { return paths_[node.index() * depth_]; }
  // The node's domain at each level, widest first. The node must exist.
  std::span<const DomainId> PathOf(const NodeInfo& node) const {
    return std::span(paths_).subspan(node.index() * depth_, depth_);
  }
  bool HasOneNode(DomainId domain) const { return nodes_[domain].size() == 1; }
  // Whether no two nodes share a narrowest domain that is labelled, as with their hostnames.
  bool SeparatesNodes() const { return separates_nodes_; }
  // In index order.
  NodeSpan NodesIn(DomainId domain) const { return nodes_[domain]; }

 private:
  size_t depth_;
  bool separates_nodes_ = true;
  std::vector<DomainId> parents_{kRoot};
  std::vector<uint8_t> labelled_{1};
  std::vector<DomainId> paths_;
  std::vector<std::vector<const NodeInfo*>> nodes_;
};

struct SkewedDomain {
  int64_t pods = 0;
  int64_t room = 0;
};
// How many more pods the domains take, if none may get one that puts it more than `max_skew` above
// the emptiest. Every order of placing them ends at this number.
int64_t RoomWithinSkew(std::span<const SkewedDomain> domains, int64_t max_skew);

// The trees that pods have asked for, kept until a node comes, goes or is relabelled.
class DomainTrees final : public Tracker {
 public:
  explicit DomainTrees(const ClusterView& cluster) : cluster_(cluster) {}

  std::shared_ptr<const DomainTree> For(const std::vector<Symbol>& keys) const;

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  const ClusterView& cluster_;
  mutable std::map<std::vector<Symbol>, std::shared_ptr<const DomainTree>> trees_;
};

}  // namespace berth
