#pragma once

#include <string>
#include <vector>

#include "engine/offline/diagnosis.h"
#include "engine/offline/profiles.h"

namespace berth {

// Changes that together let a pod run, proved by running the engine with them made.
struct Fix {
  std::vector<std::string> steps;
  size_t nodes = 0;  // On how many it then fits.
  int effort = 0;

  std::string Message() const;
};

// The least effort first. `diagnosis` is the pod's. The cluster is left as it was.
std::vector<Fix> FindFixes(const Pod& pod, const Diagnosis& diagnosis, const Profiles& profiles,
                           ClusterState& cluster);

}  // namespace berth
