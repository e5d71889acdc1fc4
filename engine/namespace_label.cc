#include "engine/namespace_label.h"

#include "kube/model/workload.h"

namespace berth {

bool IsSystemNamespace(std::string_view name) {
  return name.starts_with("kube-") || name == "openshift" || name.starts_with("openshift-");
}

bool FollowsNamespaceLabel(const Pod& pod) {
  return pod.scheduler_name == names::kDefaultScheduler && pod.node_name.empty() &&
         !pod.BelongsToNode() && !IsSystemNamespace(pod.key.ns.view()) &&
         pod.labels[Symbol("app.kubernetes.io/part-of")] != "berth";
}

Symbol ProfileByNamespaceLabel(const Pod& pod, const ClusterView& cluster) {
  const auto* ns = cluster.Find<Namespace>({.name = pod.key.ns});
  return ns != nullptr && FollowsNamespaceLabel(pod) ? ns->labels[names::kProfile] : Symbol();
}

}  // namespace berth
