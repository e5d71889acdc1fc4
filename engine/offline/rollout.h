#pragma once

#include "engine/offline/simulation.h"
#include "engine/offline/world.h"

namespace berth {

// Queues the world's unbound pods, and brings each workload's pods to what it asks for. If an
// edited workload's template differs from its pods, they are all replaced: this is the end of the
// rollout.
absl::Status SubmitArrivals(World& world, Simulation& simulation);

// The same for one workload.
absl::Status RollOut(World& world, const WorkloadPtr& workload, Simulation& simulation);

// The pod whose revision new ones join: the newest, unless the workload has been edited away from
// it.
const Pod* CurrentSibling(World& world, const WorkloadPtr& workload, std::span<const PodPtr> pods);

}  // namespace berth
