#pragma once

#include <nlohmann/json.hpp>

#include "engine/engine.h"
#include "kube/decode/document.h"

// What a scheduler writes into a ResourceClaim and its pod.
namespace berth {

// status.allocation. `spec` is the claim's own, from which the drivers' configuration is copied.
nlohmann::json AllocationJson(const dra::PodDevices::Claim& claim, const Field& spec,
                              const Engine::DevicesToWrite& booked);
// The claim for a pod's extended resources, without its finalizer.
nlohmann::json ExtendedClaimJson(const dra::PodDevices::Claim& claim, const Pod& pod);
// status.extendedResourceClaimStatus. `spec` is the pod's.
nlohmann::json ExtendedStatusJson(const dra::PodDevices::Claim& claim, const Symbol& name,
                                  const Field& spec);

}  // namespace berth
