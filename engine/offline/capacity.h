#pragma once

#include <string>
#include <vector>

#include "engine/offline/simulation.h"
#include "engine/offline/world.h"

namespace berth {

struct Capacity {
  int64_t replicas = 0;
  std::string limited_by;                // "PLUGIN: cause", on the most hopeful nodes.
  std::vector<Diagnosis::Cause> causes;  // All that would stop the next one.
};

// How many more of the workload's pods would be admitted and placed, with no one evicted. The
// workload must have a template. The world is left as it was.
absl::StatusOr<Capacity> CountCapacity(World& world, const WorkloadPtr& workload,
                                       const Progress& progress = {});

// The same for more pods like this one.
absl::StatusOr<Capacity> CountCapacity(World& world, const Pod& pod, const Progress& progress = {});

}  // namespace berth
