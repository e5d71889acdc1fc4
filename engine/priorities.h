#pragma once

#include <map>

#include "kube/model/cluster_view.h"

namespace berth {

// The priorities of the pods that are on nodes.
class Priorities final : public Tracker {
 public:
  explicit Priorities(const ClusterView& /*cluster*/) {}

  bool AnyBelow(int32_t priority) const {
    return !counts_.empty() && counts_.begin()->first < priority;
  }

  void PodPlaced(const Pod& pod, const NodeInfo& /*node*/) override { ++counts_[pod.priority]; }
  void PodRemoved(const Pod& pod, const NodeInfo& /*node*/) override {
    if (--counts_[pod.priority] == 0) counts_.erase(pod.priority);
  }

 private:
  std::map<int32_t, int64_t> counts_;
};

}  // namespace berth
