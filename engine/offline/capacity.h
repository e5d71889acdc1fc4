#pragma once

#include <string>
#include <vector>

#include "engine/offline/offline_cluster.h"
#include "engine/offline/simulation.h"

namespace berth {

struct Capacity {
  int64_t replicas = 0;
  std::vector<Reason> limiting_reasons;  // What stops the next on the nodes that could take it.
  std::vector<Diagnosis::Cause> causes;  // And on all nodes.
  std::string limited_by;                // "PLUGIN: cause", from `limiting_reasons`.
};

struct CapacityOptions {
  int64_t most = std::numeric_limits<int32_t>::max();  // The count stops here.
  // Where the order of placement may change the count, also tries other orders and gives the least.
  bool try_other_orders = false;
  // Where no order of placement changes the count, scores no node, and does not go on to say what
  // stops the next.
  bool skip_scoring = false;
  // With `skip_scoring`: does say so where that is quick, from one node of each kind.
  bool sample_limits = false;
  const Quotas* quotas = nullptr;  // Those of a simulation that is under way.
  Progress progress;
};

// How many more of the workload's pods would be admitted and placed, with no one evicted. The
// workload must have a template. The cluster is left as it was.
absl::StatusOr<Capacity> CountCapacity(OfflineCluster& offline, const WorkloadPtr& workload,
                                       const CapacityOptions& options = {});

// The same for more pods like this one.
absl::StatusOr<Capacity> CountCapacity(OfflineCluster& offline, const Pod& pod,
                                       const CapacityOptions& options = {});

}  // namespace berth
