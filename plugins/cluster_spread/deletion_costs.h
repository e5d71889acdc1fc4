#pragma once

#include <vector>

#include "plugins/api/plugin.h"
#include "plugins/cluster_spread/balance.h"
#include "plugins/cluster_spread/spread_groups.h"

// A ReplicaSet that shrinks deletes the pods with the lowest
// controller.kubernetes.io/pod-deletion-cost first. Berth numbers a revision's pods -1, -2, ... so
// that the first n of them are even for every n. It repeats its figure in berth.dev/deletion-cost;
// a cost that differs from that is the user's.
namespace berth::spread {

// False if the user set the pod's cost, or its controller ignores costs.
bool KeepsDeletionCost(const Pod& pod);

// Rank 0 is the last pod that a scale-down deletes.
Labels DeletionCostAnnotations(int64_t rank);

// The changes that put a revision's costs in order. A pod keeps a cost that still fits.
std::vector<AnnotationPatch> UpdateDeletionCosts(const SpreadGroups::Revision& revision,
                                                 const Balance& balance);

}  // namespace berth::spread
