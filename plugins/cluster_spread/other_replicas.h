#pragma once

#include <vector>

#include "kube/model/cluster_view.h"

namespace berth::spread {

struct ZoneCount {
  Symbol zone;
  int64_t replicas = 0;
};

// What other clusters run of the pod's workload, by berth.dev/other-replicas on its owner and in
// that order. Empty if the value is malformed: it is a hint, and must not hold pods back.
std::vector<ZoneCount> OtherReplicasOf(const Pod& pod, const ClusterView& cluster);

}  // namespace berth::spread
