#pragma once

#include <optional>
#include <string>

#include "engine/offline/offline_cluster.h"

// What a dump may have left out. Each function returns nothing for a live cluster, or for input
// that was written by hand.
namespace berth {

// If the pod refers to an object of a kind of which the dump has none.
std::optional<std::string> NoteOnMissingKinds(const Pod& pod, const OfflineCluster& offline);
// If it lacks the custom resource that the workload stands for, which then counts as changed.
std::optional<std::string> NoteOnMissingCustomObject(const Workload& workload,
                                                     const OfflineCluster& offline);
// If it seems to have the pods of only some namespaces, so that nodes look emptier than they are.
std::optional<std::string> NoteOnMissingClaims(const OfflineCluster& offline);
std::optional<std::string> NoteOnMissingPods(const OfflineCluster& offline);
// If it has no PodDisruptionBudget, and was not taken with every kind.
std::optional<std::string> NoteOnMissingBudgets(const OfflineCluster& offline);

}  // namespace berth
