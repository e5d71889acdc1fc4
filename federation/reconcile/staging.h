#pragma once

#include "federation/reconcile/namespace_state.h"

namespace berth::federation {

// The next status of the policy's rollout, from what its members show. Everything that it sends
// must have been dispatched. It queues the write that keeps a revision.
RolloutStatus NextRolloutStatus(PolicyState& policy, const NamespaceState& state,
                                ReconcileContext& context);

}  // namespace berth::federation
