#pragma once

#include "kube/model/device_allocator.h"
#include "plugins/api/plugin.h"

// Why a pod's ResourceClaims cannot be allocated, and what might be done about it.
namespace berth::dra {

Finding FindingOf(const PodClaims::Error& error, const CycleInput& input);
// For a node on which the first fit finds no devices.
Findings WhyUnavailable(const PodClaims& claims, const NodeInfo& node, const CycleInput& input);

}  // namespace berth::dra
