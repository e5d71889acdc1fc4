#pragma once

#include "federation/allocator/allocate.h"
#include "federation/reconcile/workload_state.h"

namespace berth::federation {

// For each member that the plan gives replicas.
absl::StatusOr<std::map<Symbol, MemberManifests>> RenderManifests(const WorkloadState& workload,
                                                                  const PolicyBinding& binding,
                                                                  const Plan& plan, const Hub& hub,
                                                                  const ReconcileContext& context);

// The Federated object that shows the plan, in KubeFed's form.
DesiredObject RenderRecord(const WorkloadState& workload, const Plan& plan, const Symbol& hub_id);

}  // namespace berth::federation
