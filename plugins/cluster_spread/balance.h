#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kube/model/domain_tree.h"
#include "plugins/cluster_spread/weights.h"

namespace berth::spread {

// When a domain gets a pod, among its siblings: lower goes first. It is the load that the pod
// brings by the Sainte-Laguë rule, and then the domain's place in berth.dev/other-replicas.
using FillOrder = std::pair<double, size_t>;

// How one pod's group is distributed over the domains in which that pod could ever run.
class Balance {
 public:
  // With `weight_by`, a domain's fair share follows how much of that resource it has.
  Balance(const Pod& pod, const ClusterView& cluster, Levels levels, const Symbol& weight_by);

  const Levels& levels() const { return levels_; }
  const DomainTree& tree() const { return *tree_; }
  // For one more pod, were there `pods` of this cluster's in the domain.
  FillOrder FillOrderOf(DomainId id, int64_t pods) const;

  // Whether the level is hard and the node lacks its label; whether one more pod would be too many.
  bool Lacks(const NodeInfo& node, size_t level) const;
  bool Skews(const NodeInfo& node, size_t level) const;
  // In the node's domain, and in the emptiest of its siblings.
  std::pair<int64_t, int64_t> PodsAndFewest(const NodeInfo& node, size_t level) const;

  // The widest hard level whose label the node lacks.
  std::optional<size_t> MissingLevel(const NodeInfo& node) const;
  // The widest hard level at which one more pod on the node would be too many.
  std::optional<size_t> SkewedLevel(const NodeInfo& node) const;

  // `best` for the nodes where a pod evens things most, half of it for the next best, a third for
  // the next. A wider level decides before a narrower one.
  void Score(NodeSpan nodes, int64_t best, std::span<int64_t> scores) const;
  // As in Stages.
  void Classify(const NodeInfo& node, std::vector<int64_t>& node_class) const;
  std::optional<int64_t> TotalRoom(NodeSpan nodes, std::span<const int64_t> rooms) const;

 private:
  // Other clusters' replicas in a domain, which no hard limit counts.
  struct Others {
    int64_t replicas = 0;
    size_t listed_at = std::numeric_limits<size_t>::max();

    bool listed() const { return listed_at != std::numeric_limits<size_t>::max(); }
  };

  void CountOthers(const Pod& pod, const ClusterView& cluster);
  void FindEmptiest();
  std::vector<uint32_t> Rank(NodeSpan nodes) const;
  int64_t WeightOf(DomainId domain) const { return (*weights_)[domain]; }
  DomainId EmptiestSibling(DomainId domain) const { return emptiest_child_[tree_->Parent(domain)]; }

  Levels levels_;
  std::shared_ptr<const DomainTree> tree_;
  // The rest by domain.
  std::shared_ptr<const Weights> weights_;
  std::vector<int32_t> pods_;
  std::vector<Others> others_;            // Empty if there are none.
  std::vector<DomainId> emptiest_child_;  // For hard levels. The root stands for none.
};

}  // namespace berth::spread
