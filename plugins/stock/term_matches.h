#pragma once

#include <memory>
#include <vector>

#include "plugins/stock/pod_index.h"

namespace berth {

// Where the pods are that an arriving pod's own terms match. A term such as tier=backend can match
// most of a cluster, so the answers to the widest are kept current instead of counted again.
class TermMatches final : public Tracker {
 public:
  explicit TermMatches(const ClusterView& cluster) : cluster_(cluster) {}

  // The pods that match every one of the terms. Use it before the cluster changes.
  std::shared_ptr<const PodsPerNode> Of(std::vector<PodAffinityTerm> terms) const;

  void PodPlaced(const Pod& pod, const NodeInfo& node) override { Count(pod, node, 1); }
  void PodRemoved(const Pod& pod, const NodeInfo& node) override { Count(pod, node, -1); }
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  bool MatchAll(std::span<const PodAffinityTerm> terms, const Symbol& ns,
                const Labels& labels) const;
  void Count(const Pod& pod, const NodeInfo& node, int32_t change);

  const ClusterView& cluster_;
  mutable std::vector<std::pair<std::vector<PodAffinityTerm>, std::shared_ptr<PodsPerNode>>> cache_;
};

}  // namespace berth
