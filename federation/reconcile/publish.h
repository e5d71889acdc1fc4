#pragma once

#include "federation/reconcile/scope.h"

// What the hub is told.
namespace berth::federation {

// Its Federated object, and that object's status.
void PublishRecord(Tracked& workload, Scene& scene);

// Its finalizer, and the sum of its workloads' reports.
void PublishPolicy(const ObjectId& id, const Scope& scope, Scene& scene);

}  // namespace berth::federation
