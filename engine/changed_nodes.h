#pragma once

#include <optional>
#include <vector>

#include "kube/model/cluster_view.h"

namespace berth {

// A log of the nodes that have changed, or whose pods have. A reader keeps its position in it.
class ChangedNodes final : public Tracker {
 public:
  explicit ChangedNodes(const ClusterView& cluster) : cluster_(cluster) {}

  // The end of the log.
  size_t Position() const;
  // A node may be listed twice. Unset if the log no longer goes back that far, or if something has
  // changed since that bears on every node.
  std::optional<NodeSpan> Since(size_t position) const;
  // How often a Node object has changed.
  size_t node_edits() const { return node_edits_; }

  void PodPlaced(const Pod& /*pod*/, const NodeInfo& node) override { Add(node); }
  void PodRemoved(const Pod& /*pod*/, const NodeInfo& node) override { Add(node); }
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  void Add(const NodeInfo& node);
  void AddAll();

  const ClusterView& cluster_;
  std::vector<const NodeInfo*> log_;
  size_t first_ = 0;  // The position of log_[0].
  size_t node_edits_ = 0;
  // Until a reader has got to the last entry, another change of that node needs no new one.
  mutable bool end_is_read_ = false;
};

}  // namespace berth
