#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/allocator/allocate.h"
#include "federation/planner/member_model.h"
#include "federation/policy/bindings.h"

// What a member is sent.
namespace berth::federation {

// The workload, which the hub must have, as the model has it and with the member's overrides.
absl::StatusOr<ModelledWorkload> ModelWorkloadFor(const Member& member,
                                                  const PolicyBinding& binding, const Hub& hub,
                                                  Problems& problems);

struct RenderedObject {
  Symbol cluster;
  const Resource* resource = nullptr;
  std::string json;  // Empty if the cluster is not to have it for this workload.
};

// Fails while one of the policy's dependentOverrides is missing.
absl::Status CheckOverridesExist(const Policy& policy, const Hub& hub);

// Who keeps a divided workload's total within its autoscaler's bounds.
enum class Scaler : uint8_t { kMembers, kController };

// For each cluster of the plan: the workload with its count, and its DependenciesOf.
absl::StatusOr<std::vector<RenderedObject>> RenderObjects(const PolicyBinding& binding,
                                                          const Plan& plan, const Hub& hub,
                                                          Problems& problems,
                                                          Scaler scaler = Scaler::kMembers);
// The objects and what they name, in the order of sending.
absl::StatusOr<std::vector<RenderedObject>> RenderObjects(const ObjectBinding& binding,
                                                          const Member& member, const Hub& hub,
                                                          Problems& problems);

// The companions that the workload's policy selects, those that its pods name, and the Services and
// disruption budgets that select them. `manifest` is the workload as the member gets it, since an
// override may name another claim or ConfigMap.
std::vector<const Resource*> DependenciesOf(std::string_view manifest, const PolicyBinding& binding,
                                            const Hub& hub);
// The companions that an object of any kind names, with a ServiceAccount's pull secrets. Secrets
// are among them only with propagateSecrets.
std::vector<const Resource*> CompanionsNamedBy(std::string_view manifest, const Symbol& ns,
                                               const Policy& policy, const Hub& hub);

// Where an ObjectBinding goes: to the clusters in which the policy's workloads have replicas, and
// to all others that it allows. With tiers or groups, only to those that are in use. A cluster's
// `current` is 1 if it has the objects already.
std::set<Symbol> ClustersOfObjects(const ObjectBinding& binding, std::vector<ClusterInfo> clusters,
                                   std::set<Symbol> with_replicas);

}  // namespace berth::federation
