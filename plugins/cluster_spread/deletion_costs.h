#pragma once

#include <vector>

#include "plugins/api/plugin.h"
#include "plugins/cluster_spread/balance.h"
#include "plugins/cluster_spread/groups.h"

// A ReplicaSet that shrinks deletes the pods with the lowest
// controller.kubernetes.io/pod-deletion-cost first. Berth numbers a cohort's pods -1, -2, ... so
// that the first n of them are even for every n. It repeats its figure in berth.dev/deletion-cost;
// a cost that differs from that is the user's.
namespace berth::spread {

// False if the user set the pod's cost, or its controller pays no heed to costs.
bool KeepsDeletionCost(const Pod& pod);

// For the pod that is kept `place`-th, from 0.
Labels DeletionCostAnnotations(int64_t place);

// The changes that put a cohort's costs in order. A pod keeps a cost that still fits.
std::vector<AnnotationPatch> MendDeletionCosts(const Groups::Cohort& cohort,
                                               const Balance& balance);

}  // namespace berth::spread
