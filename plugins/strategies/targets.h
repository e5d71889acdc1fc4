#pragma once

#include <span>
#include <vector>

#include "plugins/api/strategy.h"

namespace berth {

// Weights that give each cluster its target. The others serve only if a spread calls for them.
inline std::vector<ClusterWeight> WeightsForTargets(std::span<const int64_t> targets) {
  std::vector<ClusterWeight> weights;
  weights.reserve(targets.size());
  for (const int64_t target : targets)
    weights.push_back(target > 0 ? ClusterWeight{target} : ClusterWeight{1, 1});
  return weights;
}

}  // namespace berth
