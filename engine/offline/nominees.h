#pragma once

#include <map>
#include <vector>

#include "kube/model/rehearsal.h"

namespace berth {

// The unbound pods for which preemption is clearing a node. kube-scheduler lets a pod onto such a
// node only if it passes both without and with the nominees of its own priority or more.
class Nominees {
 public:
  // Those that `pod` must leave room for.
  Nominees(const Pod& pod, const ClusterState& cluster);

  // Each list is in name order.
  const std::map<const NodeInfo*, std::vector<PodPtr>>& by_node() const { return by_node_; }
  void PlaceOn(const NodeInfo& node, Rehearsal& rehearsal) const;

 private:
  std::map<const NodeInfo*, std::vector<PodPtr>> by_node_;
};

}  // namespace berth
