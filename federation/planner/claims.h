#pragma once

#include "kube/model/cluster_state.h"
#include "kube/model/workload.h"

// Whether a workload has data in a member. An ephemeral volume ends with its pod, and is not data.
namespace berth::federation {

// For a member whose claims cannot be seen.
bool NamesClaims(const Workload& workload);

// A claim that is being provisioned counts as bound.
bool HasBoundClaim(const Workload& workload, const ClusterState& cluster);

// How many of a StatefulSet's replicas, counted from the first, would find a bound claim.
int64_t OrdinalsWithClaims(const Workload& workload, const ClusterState& cluster);

}  // namespace berth::federation
