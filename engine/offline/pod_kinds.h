#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/profile.h"
#include "kube/decode/manifests.h"
#include "kube/model/workload.h"

// Objects that make pods without being one of Kubernetes' own workloads: CronJobs and operators'
// custom resources.
namespace berth {

// Something in the input whose pods Berth cannot vouch for.
struct Unjudged {
  std::string object;  // "KIND NAMESPACE/NAME"
  std::string reason;
};

// What one object of such a kind comes to.
struct CustomPods {
  ObjectKey key;
  bool stored = false;  // It has made its pods, and only shows whether a manifest changes them.
  std::vector<WorkloadPtr> workloads;
  ObjectPtr autoscaler;  // For a KEDA ScaledObject.
  std::optional<Unjudged> unjudged;
};

// Where an object gives its number of replicas.
struct ReplicasField {
  std::string pointer;  // "/spec/replicas"
  int64_t absent = 1;
};

// For a kind whose replicas are alike and keep no data, so that they can run in any cluster: each
// of its pod sets is counted by one and the same field first.
std::optional<ReplicasField> ReplicasFieldOf(std::string_view api_version, std::string_view kind,
                                             const PodKinds& configured);

// For two workloads that PodsOfCustomKind made.
bool HaveOneTemplate(const Workload& a, const Workload& b);

// The pods that a manifest would lead to, by `configured` or else the built-in pod_kinds.yaml. It
// is unjudged if neither describes it and it holds a pod template or container resources. A mistake
// in it is left in its document.
CustomPods PodsOfCustomKind(const Manifest& manifest, const PodKinds& configured,
                            const Symbol& default_namespace);

}  // namespace berth
