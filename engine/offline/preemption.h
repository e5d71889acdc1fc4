#pragma once

#include <optional>
#include <vector>

#include "engine/profile.h"
#include "kube/model/budgets.h"

namespace berth {

struct Preemption {
  Symbol node;
  std::vector<PodPtr> victims;  // The most important first.
  int64_t budget_violations = 0;
};

// Whom kube-scheduler would evict for a pod that fits nowhere, if anyone. It seeks victims with the
// stock filters alone; the other plugins can only veto a node. The cluster is left as it was.
absl::StatusOr<std::optional<Preemption>> FindPreemption(const Pod& pod, const Profile& profile,
                                                         const Budgets& budgets,
                                                         ClusterState& cluster);

}  // namespace berth
