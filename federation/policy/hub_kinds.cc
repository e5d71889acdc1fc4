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

constexpr ApiKind ClusterScoped(std::string_view name, std::string_view api_version,
                                std::string_view resource) {
  ApiKind kind = Named(name, api_version, resource);
  kind.namespaced = false;
  return kind;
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

constexpr std::array kClusterPolicyKinds = {
    Named("ClusterPropagationPolicy", "scheduling.karmada.io/v1alpha1",
          "clusterpropagationpolicies"),
    Named("ClusterOverridePolicy", "scheduling.karmada.io/v1alpha1", "clusteroverridepolicies"),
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

constexpr std::string_view kRbac = "rbac.authorization.k8s.io/v1";
constexpr std::string_view kAdmission = "admissionregistration.k8s.io/v1";

constexpr std::array kFurtherKinds = {
    Named("CronJob", "batch/v1", "cronjobs"),
    Named("DaemonSet", "apps/v1", "daemonsets"),
    Named("Pod", "v1", "pods"),
    Named("LimitRange", "v1", "limitranges"),
    Named("ResourceQuota", "v1", "resourcequotas"),
    Named("Role", kRbac, "roles"),
    Named("RoleBinding", kRbac, "rolebindings"),
    ClusterScoped("ClusterRole", kRbac, "clusterroles"),
    ClusterScoped("ClusterRoleBinding", kRbac, "clusterrolebindings"),
    ClusterScoped("Namespace", "v1", "namespaces"),
    ClusterScoped("PersistentVolume", "v1", "persistentvolumes"),
    ClusterScoped("CustomResourceDefinition", "apiextensions.k8s.io/v1",
                  "customresourcedefinitions"),
    ClusterScoped("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses"),
    ClusterScoped("StorageClass", "storage.k8s.io/v1", "storageclasses"),
    ClusterScoped("CSIDriver", "storage.k8s.io/v1", "csidrivers"),
    ClusterScoped("IngressClass", "networking.k8s.io/v1", "ingressclasses"),
    ClusterScoped("RuntimeClass", "node.k8s.io/v1", "runtimeclasses"),
    ClusterScoped("APIService", "apiregistration.k8s.io/v1", "apiservices"),
    ClusterScoped("MutatingWebhookConfiguration", kAdmission, "mutatingwebhookconfigurations"),
    ClusterScoped("ValidatingWebhookConfiguration", kAdmission, "validatingwebhookconfigurations"),
    ClusterScoped("ValidatingAdmissionPolicy", kAdmission, "validatingadmissionpolicies"),
    ClusterScoped("ValidatingAdmissionPolicyBinding", kAdmission,
                  "validatingadmissionpolicybindings"),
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

bool IsOneOf(const Symbol& kind, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, kind.view()) > 0;
}

}  // namespace

std::span<const ApiKind> OwnKinds() { return kOwnKinds; }
std::span<const ApiKind> ClusterPolicyKinds() { return kClusterPolicyKinds; }
std::span<const ApiKind> SentKinds() { return kSentKinds; }
std::span<const ApiKind> FurtherKinds() { return kFurtherKinds; }
std::span<const ApiKind> PeerKinds() { return kPeerKinds; }

const ApiKind* FindHubKind(std::string_view name) {
  for (const auto kinds : {OwnKinds(), SentKinds(), ClusterPolicyKinds(), FurtherKinds()}) {
    const auto found = std::ranges::find(kinds, name, &ApiKind::name);
    if (found != kinds.end()) return &*found;
  }
  return nullptr;
}

// The first two can do nothing that a Deployment cannot.
std::vector<ApiKind> FurtherKindsOfEveryMember() {
  return {*FindHubKind("CronJob"), *FindHubKind("DaemonSet"), *FindHubKind("Namespace")};
}

Symbol QualifiedKind(std::string_view api_version, std::string_view name) {
  const std::string_view group = GroupOfVersion(api_version);
  const ApiKind* known = FindHubKind(name);
  return group.empty() || (known != nullptr && known->group == group)
             ? Symbol(name)
             : Symbol(fmt::format("{}.{}", name, group));
}

std::string_view NameOfKind(const Symbol& kind) {
  return kind.view().substr(0, kind.view().find('.'));
}

std::string_view GroupOfKind(const Symbol& kind) {
  if (const ApiKind* known = FindHubKind(kind.view())) return known->group;
  return kind.view().substr(std::min(NameOfKind(kind).size() + 1, kind.view().size()));
}

bool IsAlwaysWatched(const Symbol& kind) {
  return kind == "Namespace" ||
         (FindHubKind(kind.view()) != nullptr &&
          std::ranges::count(kFurtherKinds, kind.view(), &ApiKind::name) == 0);
}

bool IsCompanionKind(const Symbol& kind) {
  const auto* const found = std::ranges::find(kSentKinds, kind.view(), &ApiKind::name);
  return found != kSentKinds.end() && found->group != "apps" && found->group != "batch";
}

bool IsOpenKind(const Symbol& kind) {
  return kind != "NetworkPolicy" && std::ranges::count(kSentKinds, kind.view(), &ApiKind::name) > 0;
}

bool IsNeverDeleted(const Symbol& kind) {
  return IsOneOf(
      kind, {"PersistentVolumeClaim", "PersistentVolume", "Namespace", "CustomResourceDefinition"});
}

bool GovernsAccess(const Symbol& kind) {
  return IsOneOf(kind, {"Role", "RoleBinding", "ResourceQuota", "LimitRange"});
}

SendOrder SendOrderOf(const Symbol& kind) {
  if (kind == "Namespace") return SendOrder::kNamespace;
  if (kind == "CustomResourceDefinition") return SendOrder::kDefinition;
  if (IsOneOf(kind, {"RoleBinding", "ClusterRoleBinding"})) return SendOrder::kBinding;
  if (kind == "APIService" || GroupOfKind(kind) == GroupOfVersion(kAdmission))
    return SendOrder::kWebhook;
  if (GroupOfKind(kind) == "resource.k8s.io") return SendOrder::kSetting;
  const bool makes_pods =
      kind == "Pod" || GroupOfKind(kind) == "apps" || GroupOfKind(kind) == "batch";
  return makes_pods || FindHubKind(kind.view()) == nullptr ? SendOrder::kWorkload
                                                           : SendOrder::kSetting;
}

}  // namespace berth::federation
