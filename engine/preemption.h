#pragma once

#include <optional>
#include <vector>

#include "engine/profile.h"
#include "kube/model/budgets.h"
#include "kube/model/cluster_state.h"

namespace berth {

struct Preemption {
  Symbol node;
  std::vector<PodPtr> victims;  // The most important first.
  int64_t budget_violations = 0;
};

// The victims that kube-scheduler's DefaultPreemption would choose for a pod that fits nowhere, if
// any. They are found with the stock filters alone; the other plugins can only veto a node, as an
// extender does. The cluster is left as it was.
std::optional<Preemption> FindPreemption(const Pod& pod, const Profile& profile,
                                         const Budgets& budgets, ClusterState& cluster);

}  // namespace berth
