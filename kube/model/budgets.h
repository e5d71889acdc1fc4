#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "kube/model/cluster_view.h"
#include "kube/model/policies.h"

namespace berth {

// How many disruptions each PodDisruptionBudget allows: by its status, or for a manifest, as its
// controller would compute from the present pods.
class Budgets {
 public:
  explicit Budgets(const ClusterView& cluster);

  // In name order.
  std::vector<const DisruptionBudget*> Covering(const Pod& pod) const;
  // Negative while the budget is already broken.
  int64_t Allowed(const DisruptionBudget& budget) const { return allowed_.at(&budget); }
  void Spend(const DisruptionBudget& budget) { --allowed_.at(&budget); }

 private:
  absl::flat_hash_map<Symbol, std::vector<const DisruptionBudget*>> by_namespace_;
  absl::flat_hash_map<const DisruptionBudget*, int64_t> allowed_;
};

}  // namespace berth
