#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "kube/model/domain_tree.h"
#include "plugins/cluster_spread/spread_spec.h"

namespace berth::spread {

// By domain, relative to its siblings'. Zero where the pod can never run.
using Weights = std::vector<int64_t>;

// Computing weights walks every node, and most pods get the same as an earlier one. So the last few
// results are cached, until a node changes.
class DomainWeights final : public Tracker {
 public:
  explicit DomainWeights(const ClusterView& cluster) : cluster_(cluster) {}

  // `tree` is that of `levels`. With `weight_by`, a domain weighs as much as it has of that
  // resource.
  std::shared_ptr<const Weights> For(const Pod& pod, const Levels& levels, const DomainTree& tree,
                                     const Symbol& weight_by) const;

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  // All that the weights of a pod without claims follow from, but for the nodes.
  struct CacheKey {
    Levels levels;
    Symbol weight_by;
    Resources request;
    LabelSelector node_selector;
    std::optional<NodeSelector> node_affinity;
    std::vector<Toleration> tolerations;

    bool operator==(const CacheKey&) const = default;
  };

  const ClusterView& cluster_;
  mutable std::deque<std::pair<CacheKey, std::shared_ptr<const Weights>>> cache_;
};

}  // namespace berth::spread
