#pragma once

#include <optional>
#include <span>
#include <utility>

#include "kube/model/cluster_state.h"
#include "kube/model/pod.h"

// The admission plugin ExtendedResourceToleration, which lets a pod tolerate the taints that are
// named after the extended resources that it asks for. No API says whether a cluster has it.
namespace berth {

// What the plugin does to a new pod.
void TolerateExtendedResources(Pod& pod);

// False if a stored pod lacks a toleration that the plugin would have added. Otherwise true if one
// has such a toleration that its author did not write, and unset if none does. `replaced` are
// stored pods that manifests have taken the place of.
std::optional<bool> InferExtendedResourceToleration(const ClusterView& cluster,
                                                    std::span<const PodPtr> replaced);

// The first of the pods and workloads whose new pods would tolerate some node's taint only with the
// plugin, and that taint's key. The object is null if there is none.
std::pair<ObjectPtr, Symbol> FindTaintLeftToAdmission(std::span<const ObjectPtr> to_schedule,
                                                      const ClusterView& cluster);

}  // namespace berth
