#pragma once

#include <map>
#include <vector>

#include "kube/model/cluster_view.h"

namespace berth {

// The unbound pods for which preemption is clearing a node. kube-scheduler lets a pod onto such a
// node only if it passes both without and with the nominees of its own priority or more.
class NominatedPods {
 public:
  // Those that `pod` must leave room for.
  NominatedPods(const Pod& pod, const ClusterView& cluster);

  // Each list is in name order.
  const std::map<const NodeInfo*, std::vector<PodPtr>>& by_node() const { return by_node_; }

 private:
  std::map<const NodeInfo*, std::vector<PodPtr>> by_node_;
};

}  // namespace berth
