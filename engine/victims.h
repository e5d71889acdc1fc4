#pragma once

#include <functional>
#include <span>

#include "engine/plan.h"
#include "kube/model/budgets.h"

// Which pods must go so that a unit fits by all of a profile's filters.
namespace berth {

struct VictimRules {
  std::function<bool(const Pod&)> may_go;
  // Pods that need no eviction, beside those that are terminating.
  std::function<bool(const Pod&)> is_going;
  const Budgets* budgets = nullptr;  // If set, none is exceeded.
  bool whole_groups = true;          // An indivisible group goes whole or stays.
  bool by_priority = true;           // Otherwise only the number of victims counts.
};

// Whether Berth may evict for the unit, and some pod has a lower priority.
bool MayEvictFor(const SchedulingUnit& unit, const Profile& profile, const ClusterView& cluster);
// Pods of lower priority, but for those that would come back or ask not to be disrupted.
VictimRules RulesOfPreemption(const SchedulingUnit& unit, const Budgets& budgets);

// A plan with the least important victims that it finds, none of which the plan can do without.
// No member may be on a node, and the cluster is left as it was.
Plan PlanWithVictims(const SchedulingUnit& unit, const Profile& profile, ClusterState& cluster,
                     const VictimRules& rules, const PlanOptions& options = {});

// Whether evicting these pods would leave the rest of an indivisible group running in vain.
bool SplitsGroup(std::span<const PodPtr> victims, const ClusterView& cluster);

}  // namespace berth
