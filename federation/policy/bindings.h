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
  const Resource* autoscaler = nullptr;  // Its HorizontalPodAutoscaler, if a policy selects that.

  // The controller sets these two.
  std::optional<int64_t> autoscaled_total;
  const Hub* revision = nullptr;  // Holds `workload` and what goes with it, in place of the hub.

  bool exists() const { return !workload.json.empty(); }
  const Policy& policy() const { return *policies.front(); }
  // Whether the autoscaler's bounds are for the sum of the clusters' replicas.
  bool ScalesTotal() const { return autoscaler != nullptr && !policy().placement.duplicated; }
  // Whether something in each member sets the count there.
  bool RetainsReplicas() const {
    return autoscaler != nullptr ? !ScalesTotal() : policy().propagation.retain_replicas;
  }
};

// For each workload that a policy selects or names, in name order. They point into the hub.
std::vector<PolicyBinding> BindPolicies(const Hub& hub);

// The objects of one namespace, or of none, that a policy sends whole to each of its clusters:
// those of any kind but the workloads and their companions, and the companions too if it selects no
// workload there.
struct ObjectBinding {
  const Policy* policy = nullptr;
  Symbol ns;
  std::vector<const Resource*> objects;  // In the order of sending.
};

std::vector<ObjectBinding> BindObjects(const Hub& hub, std::span<const PolicyBinding> bindings);

// Every cluster makes its own of it.
bool IsLocal(const Resource& resource);

// The clusters that the policies name.
std::vector<Symbol> ClustersNamedIn(const Hub& hub);

// Each part of a placement that picks clusters.
std::vector<const ClusterMatch*> MatchesIn(const Placement& placement);

}  // namespace berth::federation
