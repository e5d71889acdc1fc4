#pragma once

#include "federation/reconcile/namespace_state.h"

// Writing records and statuses to the hub.
namespace berth::federation {

// Its Federated object, and that object's status. `orphans` are those of the namespace.
void PublishRecord(WorkloadState& workload, std::span<const Orphan> orphans,
                   ReconcileContext& context);

// The status of a Federated object whose workload no policy places. It keeps the last shares.
void PublishUnplaced(const ObjectId& id, const Unstructured& record,
                     std::span<const Orphan> orphans, ReconcileContext& context);

// A policy in one of the namespaces where it acts.
struct PolicyPart {
  PolicyState* policy = nullptr;
  const NamespaceState* state = nullptr;
};

// Its finalizer, the sum of its parts' reports, and the next step of its rollout. The first part is
// that of its own namespace.
void PublishPolicy(const ObjectId& id, std::span<const PolicyPart> parts,
                   std::span<const Orphan> orphans, ReconcileContext& context);

}  // namespace berth::federation
