#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "kube/model/domain_tree.h"
#include "plugins/cluster_spread/spread_spec.h"

namespace berth::spread {

// By domain, relative to its siblings'. Zero where the pod can never run.
using Weights = std::vector<int64_t>;

// Weighing walks every node, and most pods weigh as one before them did. So the last few answers
// are kept, until a node changes.
class DomainWeights final : public Tracker {
 public:
  explicit DomainWeights(const ClusterState& cluster) : cluster_(cluster) {}

  // `tree` is that of `levels`. With `weight_by`, a domain weighs as much as it has of that
  // resource.
  std::shared_ptr<const Weights> For(const Pod& pod, const Levels& levels, const DomainTree& tree,
                                     const Symbol& weight_by) const;

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  // All that the weights of a pod without claims follow from, but for the nodes.
  struct Question {
    Levels levels;
    Symbol weight_by;
    Resources request;
    LabelSelector node_selector;
    std::optional<NodeSelector> node_affinity;
    std::vector<Toleration> tolerations;

    bool operator==(const Question&) const = default;
  };

  const ClusterState& cluster_;
  mutable std::deque<std::pair<Question, std::shared_ptr<const Weights>>> kept_;
};

}  // namespace berth::spread
