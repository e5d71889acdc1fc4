#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/model/cluster_view.h"

namespace berth {

// How many pods wait for each scheduler. One that is gated, or on its way out, waits for none.
class PendingPodCounts final : public Tracker {
 public:
  explicit PendingPodCounts(const ClusterView& cluster) {
    cluster.ForEach<Pod>([this](const Pod& pod) { Count(&pod, 1); });
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind != Kind::kPod) return;
    Count(static_cast<const Pod*>(before), -1);
    Count(static_cast<const Pod*>(after), 1);
  }

  int64_t Of(const Symbol& scheduler) const {
    const auto found = counts_.find(scheduler);
    return found == counts_.end() ? 0 : found->second;
  }

 private:
  void Count(const Pod* pod, int64_t change) {
    if (pod == nullptr || !pod->node_name.empty()) return;
    if (!pod->gates.empty() || pod->deleting || pod->finished) return;
    counts_[pod->scheduler_name] += change;
    if (Of(pod->scheduler_name) == 0) counts_.erase(pod->scheduler_name);
  }

  absl::flat_hash_map<Symbol, int64_t> counts_;
};

}  // namespace berth
