#include "federation/policy/hub_kinds.h"

#include <algorithm>
#include <array>

namespace berth::federation {
namespace {

constexpr ApiKind Named(std::string_view name, std::string_view api_version,
                        std::string_view resource) {
  const size_t slash = api_version.find('/');
  return {.kind = Kind::kCount,
          .name = name,
          .group = slash == std::string_view::npos ? "" : api_version.substr(0, slash),
          .version = api_version.substr(slash + 1),
          .resource = resource,
          .namespaced = !name.starts_with("Cluster")};
}

constexpr std::array kOwnKinds = {
    Named("KubeFedCluster", "core.kubefed.io/v1beta1", "kubefedclusters"),
    Named("ReplicaSchedulingPreference", "scheduling.federation.k8s.io/v1alpha1",
          "replicaschedulingpreferences"),
    Named("PropagationPolicy", "scheduling.karmada.io/v1alpha1", "propagationpolicies"),
    Named("OverridePolicy", "scheduling.karmada.io/v1alpha1", "overridepolicies"),
    Named("FederatedDeployment", "types.kubefed.io/v1beta1", "federateddeployments"),
    Named("FederatedReplicaSet", "types.kubefed.io/v1beta1", "federatedreplicasets"),
    Named("FederatedStatefulSet", "types.kubefed.io/v1beta1", "federatedstatefulsets"),
    Named("FederatedJob", "types.kubefed.io/v1beta1", "federatedjobs"),
};

constexpr std::array kSentKinds = {
    Named("Deployment", "apps/v1", "deployments"),
    Named("ReplicaSet", "apps/v1", "replicasets"),
    Named("StatefulSet", "apps/v1", "statefulsets"),
    Named("Job", "batch/v1", "jobs"),
    Named("ConfigMap", "v1", "configmaps"),
    Named("Secret", "v1", "secrets"),
    Named("ServiceAccount", "v1", "serviceaccounts"),
    Named("PersistentVolumeClaim", "v1", "persistentvolumeclaims"),
    Named("Service", "v1", "services"),
    Named("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets"),
    Named("HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers"),
    Named("Ingress", "networking.k8s.io/v1", "ingresses"),
    Named("NetworkPolicy", "networking.k8s.io/v1", "networkpolicies"),
};

constexpr std::array kPeerKinds = {
    Named("ReplicaSchedulingPreference", "scheduling.kubefed.io/v1alpha1",
          "replicaschedulingpreferences"),
    Named("Cluster", "cluster.karmada.io/v1alpha1", "clusters"),
    Named("PropagationPolicy", "policy.karmada.io/v1alpha1", "propagationpolicies"),
    Named("ClusterPropagationPolicy", "policy.karmada.io/v1alpha1", "clusterpropagationpolicies"),
    Named("OverridePolicy", "policy.karmada.io/v1alpha1", "overridepolicies"),
    Named("ClusterOverridePolicy", "policy.karmada.io/v1alpha1", "clusteroverridepolicies"),
};

}  // namespace

std::span<const ApiKind> OwnKinds() { return kOwnKinds; }
std::span<const ApiKind> SentKinds() { return kSentKinds; }
std::span<const ApiKind> PeerKinds() { return kPeerKinds; }

const ApiKind* FindHubKind(std::string_view name) {
  for (const std::span<const ApiKind> kinds : {OwnKinds(), SentKinds()}) {
    const auto found = std::ranges::find(kinds, name, &ApiKind::name);
    if (found != kinds.end()) return &*found;
  }
  return nullptr;
}

}  // namespace berth::federation
