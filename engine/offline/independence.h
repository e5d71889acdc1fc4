#pragma once

#include <functional>
#include <span>

#include "engine/offline/profiles.h"
#include "kube/model/cluster_view.h"

// Which pods have no bearing on each other, other than by the room that they take.
namespace berth {

// Stages::depends_on, for all of the pod's plugins.
std::function<bool(const Pod&)> HintFor(const Pod& pod, const Profiles& profiles,
                                        const ClusterView& cluster);

// True only if the pods, which are on no node, would all be placed in any order and on any nodes
// that pass. That is so if each can cost another one node at most, and each passes on as many nodes
// as there are pods.
bool FitInAnyOrder(std::span<const PodPtr> pods, const Profiles& profiles,
                   const ClusterView& cluster);

}  // namespace berth
