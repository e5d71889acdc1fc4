#pragma once

#include <string_view>

#include "kube/model/cluster_view.h"

// The label berth.dev/profile, by which a namespace sends its new pods to a profile.
namespace berth {

// The chart's entry in its MutatingWebhookConfiguration.
inline constexpr std::string_view kProfileWebhook = "profile.berth.dev";

// Kubernetes' own, and OpenShift's.
bool IsSystemNamespace(std::string_view name);

// Whether the label has a say over a pod that is being created: it names no scheduler and no node,
// and is not one that the cluster or Berth needs in order to work.
bool FollowsNamespaceLabel(const Pod& pod);

// For such a pod, the label's value. Empty if the pod keeps its schedulerName.
Symbol ProfileByNamespaceLabel(const Pod& pod, const ClusterView& cluster);

}  // namespace berth
