#pragma once

#include "kube/model/devices.h"
#include "kube/model/what_if.h"

namespace berth {

// The first of LIKE-new-1, LIKE-new-2, ... from `number` on that no node has. Moves `number` past
// it.
Symbol NewNodeName(const Symbol& like, const ClusterView& cluster, int& number);

// Adds a healthy node with the hardware, labels and taints of an existing one, copies of its
// DaemonSet pods, its attach limits and as much local storage as it has free.
void AddNodeLike(const Symbol& like, const Symbol& name, WhatIf& what_if);
// The same for a node that the cluster need not have, without DaemonSet pods.
void AddNodeLike(const Node& model, const Symbol& name, WhatIf& what_if);

// For a pod that is on a node: the first devices there that fit its claims. Null if none do.
dra::PodDevicesPtr FirstFitOnItsNode(const Pod& pod, const ClusterView& cluster);

// A node with just the resources and labels that the pod asks for, and the other topology labels of
// `beside`, which may be null. Null if no node could offer what it asks for.
NodePtr NodeMadeFor(const Pod& pod, const Node* beside, const ClusterView& cluster);

}  // namespace berth
