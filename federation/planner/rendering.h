#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/allocator/allocate.h"
#include "federation/planner/member_model.h"
#include "federation/policy/bindings.h"

// What a member is sent for a workload.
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

// For each cluster of the plan: the workload with its count, and what goes with it. That is all
// else that its policy selects, the claims, ConfigMaps and ServiceAccount that its pods name, and
// the Services and disruption budgets that select them. A Secret goes only if the policy selects
// it or has propagateSecrets.
absl::StatusOr<std::vector<RenderedObject>> RenderObjects(const PolicyBinding& binding,
                                                          const Plan& plan, const Hub& hub,
                                                          Problems& problems);

}  // namespace berth::federation
