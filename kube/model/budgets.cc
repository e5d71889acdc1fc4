#include "kube/model/budgets.h"

#include <algorithm>

namespace berth {
namespace {

int64_t AllowedBySpec(const DisruptionBudget& budget, const ClusterView& cluster) {
  int64_t expected = 0;
  int64_t healthy = 0;
  cluster.ForEach<Pod>([&](const Pod& pod) {
    if (pod.finished || pod.deleting || !budget.Covers(pod)) return;
    ++expected;
    if (!pod.node_name.empty() && !pod.unready) ++healthy;
  });
  int64_t needed = 0;
  if (budget.min_available) needed = budget.min_available->Of(expected);
  if (budget.max_unavailable) needed = expected - budget.max_unavailable->Of(expected);
  return healthy - std::max<int64_t>(needed, 0);
}

}  // namespace

Budgets::Budgets(const ClusterView& cluster) {
  cluster.ForEach<DisruptionBudget>([&](const DisruptionBudget& budget) {
    by_namespace_[budget.key.ns].push_back(&budget);
    allowed_[&budget] = budget.allowed ? *budget.allowed : AllowedBySpec(budget, cluster);
  });
  for (auto& [ns, budgets] : by_namespace_) std::ranges::sort(budgets, {}, &Object::key);
}

std::vector<const DisruptionBudget*> Budgets::Covering(const Pod& pod) const {
  std::vector<const DisruptionBudget*> covering;
  if (const auto found = by_namespace_.find(pod.key.ns); found != by_namespace_.end()) {
    std::ranges::copy_if(found->second, std::back_inserter(covering),
                         [&](const DisruptionBudget* budget) { return budget->Covers(pod); });
  }
  return covering;
}

}  // namespace berth
