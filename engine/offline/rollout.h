#pragma once

#include "engine/offline/offline_cluster.h"
#include "engine/offline/simulation.h"

namespace berth {

// Queues the input's unbound pods, and brings each workload's pods to what it asks for. If an
// edited workload's template differs from its pods, they are all replaced: this is the end of the
// rollout.
absl::Status SubmitPodsAndWorkloads(OfflineCluster& offline, Simulation& simulation);

// The same for one workload.
absl::Status RollOut(OfflineCluster& offline, const WorkloadPtr& workload, Simulation& simulation);

// The pod whose revision new ones join: the newest, unless the workload has been edited away from
// it.
const Pod* CurrentSibling(OfflineCluster& offline, const WorkloadPtr& workload,
                          std::span<const PodPtr> pods);

}  // namespace berth
