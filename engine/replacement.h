#pragma once

#include <memory>
#include <optional>

#include "kube/model/cluster_view.h"
#include "kube/model/workload.h"

// The pod that a controller makes in place of one that is evicted.
namespace berth {

// The kind of the pod's controller, if that is one which keeps a number of like pods running.
std::optional<Kind> ReplicatingKindOf(const Pod& pod);
// That controller. Null if the cluster lacks it.
const Workload* ControllerOf(const Pod& pod, const ClusterView& cluster);

// By the controller's template and the namespace's label. Without the controller, the pod stands
// for the template.
Symbol SchedulerOfReplacement(const Pod& pod, const ClusterView& cluster);

// The pod as it was before it was scheduled, with its name and UID.
std::shared_ptr<Pod> UnboundCopyOf(const Pod& pod);

// Whether `made`, which has been admitted, passes every filter wherever `pod` does, but for taints.
// So it is if admission has only added to the pod, and not after a resize or an edit of the
// template.
bool AsksNoMoreThan(const Pod& made, const Pod& pod);

// Whether `made`, a new pod, can be the replacement of `old`.
bool Replaces(const Pod& made, const Pod& old);

}  // namespace berth
