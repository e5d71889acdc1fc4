#include "federation/reconcile/moves.h"

#include <algorithm>

namespace berth::federation {

std::vector<int64_t> NextCounts(std::span<const ReplicaCounts> counts_by_copy, int64_t total) {
  int64_t serving = 0;
  for (const ReplicaCounts& copy_counts : counts_by_copy) serving += copy_counts.serving;

  std::vector<int64_t> counts;
  counts.reserve(counts_by_copy.size());
  for (const ReplicaCounts& copy_counts : counts_by_copy) {
    if (copy_counts.share >= copy_counts.replicas || total == 0) {
      counts.push_back(copy_counts.share);
    } else if (!copy_counts.certain || (copy_counts.has_data && !copy_counts.lowered)) {
      counts.push_back(copy_counts.replicas);
    } else {
      const int64_t unreplaced = copy_counts.lowered ? 0 : total - (serving - copy_counts.serving);
      const int64_t least = std::clamp(unreplaced, copy_counts.share, copy_counts.replicas);
      const int64_t spare = std::max<int64_t>(serving - total, 0);
      const int64_t beyond_expendable =
          std::max<int64_t>(copy_counts.replicas - least - copy_counts.expendable, 0);
      const int64_t cost = std::min(beyond_expendable, copy_counts.ready);
      counts.push_back(cost <= spare ? least : least + beyond_expendable - spare);
      serving -= std::min(cost, spare);
    }
  }
  return counts;
}

}  // namespace berth::federation
