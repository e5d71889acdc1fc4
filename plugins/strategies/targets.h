#pragma once

#include <span>
#include <vector>

#include "plugins/api/strategy.h"

namespace berth {

// Standings that give each cluster its target. The others serve only if a spread calls for them.
inline std::vector<Standing> AimAt(std::span<const int64_t> targets) {
  std::vector<Standing> standings;
  standings.reserve(targets.size());
  for (const int64_t target : targets)
    standings.push_back(target > 0 ? Standing{target} : Standing{1, 1});
  return standings;
}

}  // namespace berth
