#pragma once

#include "federation/reconcile/scope.h"

// What the hub is told.
namespace berth::federation {

// Its Federated object, and that object's status. `orphans` are those of the namespace.
void PublishRecord(Tracked& workload, std::span<const Orphan> orphans, Scene& scene);

// The status of a Federated object whose workload no policy places. It keeps the last shares.
void PublishUnplaced(const ObjectId& id, const Stored& record, std::span<const Orphan> orphans,
                     Scene& scene);

// Its finalizer, and the sum of its workloads' reports.
void PublishPolicy(const ObjectId& id, const Scope& scope, std::span<const Orphan> orphans,
                   Scene& scene);

}  // namespace berth::federation
