#include "plugins/group_locality/cluster_totals.h"

#include <algorithm>

namespace berth::group {

ClusterTotals::ClusterTotals(const ClusterView& cluster) : cluster_(cluster) {
  cluster.ForEach<Node>([this](const Node& node) { Count(node, 1); });
}

double ClusterTotals::ShareOf(const Pod& pod) const {
  double share = 0;
  pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
    if (const auto total = totals_.find(resource); total != totals_.end())
      share = std::max(share, static_cast<double>(amount) / static_cast<double>(total->second));
  });
  return std::min(share, 1.0);
}

void ClusterTotals::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind != Kind::kNode) return;
  if (after != nullptr) Count(*after->As<Node>(), 1);
  if (before != nullptr) Count(*before->As<Node>(), -1);
}

void ClusterTotals::Count(const Node& node, int sign) {
  const auto add = [sign](auto& sums, const Symbol& key, int64_t amount) {
    sums[key] += absl::int128{amount} * sign;
    if (sums[key] == 0) sums.erase(key);
  };
  for (const auto& [key, value] : node.labels) add(labelled_, key, 1);
  node.allocatable.ForEach([&](const Symbol& key, int64_t amount) { add(totals_, key, amount); });
}

}  // namespace berth::group
