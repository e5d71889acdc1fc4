#pragma once

#include <functional>

#include "kube/model/device_allocator.h"
#include "plugins/api/plugin.h"

// Changes to a claim or its template, and to the pods that hold devices.
namespace berth::dra {

// "ResourceClaimTemplate gpu": where the user wrote the claim's spec.
std::string SourceOf(const PodClaims::Use& use, const CycleInput& input);

Remedy EditClaim(const PodClaims::Use& use, const CycleInput& input, std::string_view change,
                 Effort effort, std::function<void(ClaimSpec&)> edit);
Remedy EditRequest(const Allocator::Slot& slot, const CycleInput& input, std::string_view change,
                   Effort effort, std::function<void(Request&)> edit);

// For a name that does not exist, those that it may be a typo of.
Remedies CorrectName(const PodClaims::Error& error, const CycleInput& input);
// For a selector of the request that refuses the device: its typos, and then its removal.
Remedies ChangeSelector(const Allocator::Slot& slot, const Selector& selector, const Device& device,
                        const CycleInput& input);
Remedies MoveHolders(std::span<const Holder> holders, const NodeInfo& node,
                     const CycleInput& input);

}  // namespace berth::dra
