#pragma once

#include "federation/reconcile/namespace_state.h"

namespace berth::federation {

// Queues the next writes of the policy's ObjectBinding, and notes how far each member has come.
// Returns whether its workloads may now go further in some member.
bool DispatchObjects(PolicyState& policy, const NamespaceState& state, ReconcileContext& context);

}  // namespace berth::federation
