#include "federation/reconcile/moves.h"

#include <algorithm>

namespace berth::federation {

std::vector<int64_t> NextCounts(std::span<const Holding> holdings, int64_t total) {
  int64_t serving = 0;
  for (const Holding& holding : holdings) serving += holding.serving;

  std::vector<int64_t> counts;
  counts.reserve(holdings.size());
  for (const Holding& holding : holdings) {
    if (holding.share >= holding.replicas || total == 0) {
      counts.push_back(holding.share);
    } else if (!holding.certain || (holding.has_data && !holding.lowered)) {
      counts.push_back(holding.replicas);
    } else {
      const int64_t unreplaced = holding.lowered ? 0 : total - (serving - holding.serving);
      const int64_t least = std::clamp(unreplaced, holding.share, holding.replicas);
      const int64_t spare = std::max<int64_t>(serving - total, 0);
      const int64_t beyond_expendable =
          std::max<int64_t>(holding.replicas - least - holding.expendable, 0);
      const int64_t cost = std::min(beyond_expendable, holding.ready);
      counts.push_back(cost <= spare ? least : least + beyond_expendable - spare);
      serving -= std::min(cost, spare);
    }
  }
  return counts;
}

}  // namespace berth::federation
