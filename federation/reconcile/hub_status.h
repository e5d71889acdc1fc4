#pragma once

#include "federation/reconcile/workload_state.h"

// The status of the hub's own objects, for the tools that read their health there. It is written
// only while nothing else in the hub writes it.
namespace berth::federation {

// Of a Deployment, a StatefulSet or a Job that has been dispatched, and of its autoscaler.
void PublishWorkloadStatus(const WorkloadState& workload, ReconcileContext& context);

// Of one that no policy places any longer, so that it does not look healthy for ever.
void WithdrawWorkloadStatus(const ObjectId& id, ReconcileContext& context);

// The load balancers of a Service or an Ingress.
void PublishAddresses(const ObjectId& id, ReconcileContext& context);

}  // namespace berth::federation
