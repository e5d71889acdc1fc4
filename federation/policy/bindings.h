#pragma once

#include <vector>

#include "federation/policy/hub.h"

namespace berth::federation {

// A workload and the policies that select it.
struct PolicyBinding {
  Resource workload;  // With no JSON if a policy names it and the hub lacks it.
  // The one in force first: by priority, then a namespace's own, then the closer match, then by
  // name.
  std::vector<const Policy*> policies;

  bool exists() const { return !workload.json.empty(); }
  const Policy& policy() const { return *policies.front(); }
};

// For each workload that a policy selects or names, in name order. They point into the hub.
std::vector<PolicyBinding> BindPolicies(const Hub& hub);

// The clusters that the policies name.
std::vector<Symbol> ClustersNamedIn(const Hub& hub);

// Each part of a placement that picks clusters.
std::vector<const ClusterMatch*> MatchesIn(const Placement& placement);

}  // namespace berth::federation
