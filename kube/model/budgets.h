#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "kube/model/cluster_state.h"
#include "kube/model/policies.h"

namespace berth {

// How many pods each PodDisruptionBudget lets go: what its status says, or for a manifest, what its
// controller would make of the pods as they are.
class Budgets {
 public:
  explicit Budgets(const ClusterState& cluster);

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
