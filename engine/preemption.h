#pragma once

#include <optional>
#include <vector>

#include "engine/scheduling_unit.h"
#include "kube/model/budgets.h"
#include "kube/model/cluster_state.h"

namespace berth {

struct Preemption {
  Symbol node;
  std::vector<PodPtr> victims;  // The most important first.
  int64_t budget_violations = 0;
  bool by_berth = false;  // Its victims may then be on other nodes too.
};

// Whom a pod that fits nowhere would preempt, if any. kube-scheduler's DefaultPreemption finds
// victims with the stock filters alone, and the other plugins can only veto a node. If the profile
// evicts, Berth's own search comes before or after it, as it does live. The cluster is left as it
// was.
std::optional<Preemption> FindPreemption(const PodPtr& pod, const Profile& profile,
                                         const Budgets& budgets, ClusterState& cluster);

// Berth's own search alone, which is all that a group gets.
std::optional<Preemption> FindOwnPreemption(const SchedulingUnit& unit, const Profile& profile,
                                            const Budgets& budgets, ClusterState& cluster);

}  // namespace berth
