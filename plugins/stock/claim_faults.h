#pragma once

#include "plugins/api/finding.h"
#include "plugins/api/plugin.h"

// Faults of a claim that keep its pod off every node. Several volume plugins refuse for each, with
// the same finding, so that the fault still counts when a profile turns VolumeBinding off.
namespace berth {

Findings MissingClaims(const CycleInput& input);
// The claims that have the name of one of the pod's ephemeral volumes, and another owner.
Findings ForeignClaims(const CycleInput& input);

}  // namespace berth
