#pragma once

#include <utility>
#include <vector>

#include "engine/cycle.h"
#include "kube/model/what_if.h"

namespace berth {

// A what-if that moves pods and keeps a prepared cycle in step, so that trying a victim does not
// cost a new Prepare. The cluster and the cycle are both restored when it goes out of scope.
class CycleWhatIf {
 public:
  CycleWhatIf(Cycle& cycle, ClusterState& cluster) : cycle_(cycle), what_if_(cluster) {}
  CycleWhatIf(const CycleWhatIf&) = delete;
  CycleWhatIf& operator=(const CycleWhatIf&) = delete;
  ~CycleWhatIf() {
    for (; !changes_.empty(); changes_.pop_back()) {
      const auto& [placed, added] = changes_.back();
      if (added) {
        cycle_.RemovePod(placed);
      } else {
        cycle_.AddPod(placed);
      }
    }
  }

  // Adds a nominated pod, or puts a victim back.
  void AddPod(const PodPtr& pod, const NodeInfo& node) {
    RemovePod(pod->uid);
    what_if_.AddPod(pod, node.name());
    cycle_.AddPod(changes_.emplace_back(PlacedPod{pod, &node}, true).first);
  }

  // Evicts the pod, if it is on a node.
  void RemovePod(const Symbol& uid) {
    const PlacedPod* placed = what_if_.cluster().FindPlacement(uid);
    if (placed == nullptr) return;
    changes_.emplace_back(*placed, false);
    what_if_.RemovePod(uid);
    cycle_.RemovePod(changes_.back().first);
  }

 private:
  Cycle& cycle_;
  WhatIf what_if_;
  std::vector<std::pair<PlacedPod, bool>> changes_;  // With whether the pod was added.
};

}  // namespace berth
