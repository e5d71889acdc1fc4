#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kube/model/domain_tree.h"
#include "plugins/cluster_spread/spread_spec.h"

namespace berth::spread {

// When a domain gets a pod, among its siblings: lower goes first. It is the load that the pod
// brings by the Sainte-Laguë rule, and then the domain's place in berth.dev/other-replicas.
using Turn = std::pair<double, size_t>;

// How one pod's group lies over the domains in which that pod could ever run.
class Balance {
 public:
  // With `weight_by`, a domain's fair share follows how much of that resource it has.
  Balance(const Pod& pod, const ClusterState& cluster, Levels levels, const Symbol& weight_by);

  const Levels& levels() const { return levels_; }
  const DomainTree& tree() const { return *tree_; }
  // For one more pod, were there `pods` of this cluster's in the domain.
  Turn TurnOf(DomainId id, int64_t pods) const;

  // Whether the level is hard and the node lacks its label; whether one more pod would be too many.
  bool Lacks(const NodeInfo& node, size_t level) const;
  bool Skews(const NodeInfo& node, size_t level) const;
  // In the node's domain, and in the emptiest of its siblings.
  std::pair<int64_t, int64_t> PodsAndFewest(const NodeInfo& node, size_t level) const;

  // The widest hard level whose label the node lacks.
  std::optional<size_t> MissingLevel(const NodeInfo& node) const;
  // The widest hard level at which one more pod on the node would be too many.
  std::optional<size_t> SkewedLevel(const NodeInfo& node) const;

  // 0 for the nodes where a pod evens things most, 1 for the next best, and so on. A wider level
  // decides before a narrower one.
  std::vector<uint32_t> Rank(NodeSpan nodes) const;

 private:
  struct Domain {
    int64_t pods = 0;
    int64_t weight = 0;  // Relative to its siblings'. Zero where the pod can never run.
    int64_t others = 0;  // Other clusters' replicas, which no hard limit counts.
    size_t listed_at = std::numeric_limits<size_t>::max();
    DomainId emptiest_child = DomainTree::kRoot;  // The root stands for none.
  };

  void Weigh(const Pod& pod, const ClusterState& cluster, const Symbol& weight_by);
  void CountOthers(const Pod& pod, const ClusterState& cluster);
  void FindEmptiest();
  const Domain& EmptiestBeside(DomainId domain) const {
    return domains_[domains_[tree_->Parent(domain)].emptiest_child];
  }

  Levels levels_;
  std::shared_ptr<const DomainTree> tree_;
  std::vector<Domain> domains_;
};

}  // namespace berth::spread
