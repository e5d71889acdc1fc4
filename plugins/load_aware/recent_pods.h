#pragma once

#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "kube/model/cluster_view.h"

namespace berth::load_aware {

// Each node's pods by when they came, so that those too new for a sample are found without a scan.
class RecentPods final : public Tracker {
 public:
  explicit RecentPods(const ClusterView& /*cluster*/) {}

  void PodPlaced(const Pod& pod, const NodeInfo& node) override {
    if (node.index() >= by_node_.size()) by_node_.resize(node.index() + 1);
    by_node_[node.index()].emplace(CameAt(pod), &pod);
  }
  void PodRemoved(const Pod& pod, const NodeInfo& node) override {
    by_node_[node.index()].erase({CameAt(pod), &pod});
  }

  // Visits the pods that were bound after `time`, are only booked, or have yet to start.
  template <typename Visit>
  void ForEachSince(const NodeInfo& node, absl::Time time, Visit visit) const {
    if (node.index() >= by_node_.size()) return;
    for (const auto& [came_at, pod] : std::views::reverse(by_node_[node.index()])) {
      if (came_at <= time) return;
      visit(*pod);
    }
  }

 private:
  // A hand-written pod that names its node has no status, and is taken to run.
  static absl::Time CameAt(const Pod& pod) {
    const bool starting = pod.node_name.empty() || (pod.stored && !pod.started);
    return starting ? absl::InfiniteFuture() : pod.scheduled_at;
  }

  std::vector<std::set<std::pair<absl::Time, const Pod*>>> by_node_;
};

}  // namespace berth::load_aware
