#pragma once

#include "federation/allocator/allocate.h"
#include "federation/reconcile/tracked.h"

namespace berth::federation {

// For each member that the plan gives replicas.
absl::StatusOr<std::map<Symbol, Shipment>> PackShipments(const Tracked& workload, const Plan& plan,
                                                         const Hub& hub, const Scene& scene);

// The Federated object that shows the plan, in KubeFed's form.
Cargo PackRecord(const Tracked& workload, const Plan& plan, const Symbol& hub_id);

}  // namespace berth::federation
