#include "federation/reconcile/moves.h"

#include <algorithm>

namespace berth::federation {

std::vector<int64_t> NextCounts(std::span<const Holding> holdings, int64_t total) {
  int64_t spare = -total;
  for (const Holding& holding : holdings) spare += holding.serving;
  spare = std::max<int64_t>(spare, 0);

  std::vector<int64_t> counts;
  counts.reserve(holdings.size());
  for (const Holding& holding : holdings) {
    if (holding.share >= holding.replicas || total == 0) {
      counts.push_back(holding.share);
    } else if (!holding.certain) {
      counts.push_back(holding.replicas);
    } else {
      const int64_t beyond_expendable =
          std::max<int64_t>(holding.replicas - holding.share - holding.expendable, 0);
      const int64_t cost = std::min(beyond_expendable, holding.ready);
      counts.push_back(cost <= spare ? holding.share : holding.share + beyond_expendable - spare);
      spare -= std::min(cost, spare);
    }
  }
  return counts;
}

}  // namespace berth::federation
