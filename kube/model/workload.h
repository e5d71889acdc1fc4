#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kube/model/pod.h"
#include "kube/model/policies.h"

namespace berth {

// How a controller replaces its pods when the template changes.
struct UpdateStrategy {
  enum class Type : uint8_t { kRollingUpdate, kRecreate, kOnDelete };

  Type type = Type::kRollingUpdate;
  CountOrPercent max_surge;
  CountOrPercent max_unavailable{1};
  int32_t partition = 0;
  bool parallel = false;  // A StatefulSet's podManagementPolicy.
  bool paused = false;
};

// An object that keeps copies of a pod running.
struct Workload : Object {
  using Object::Object;

  // How many it wants at once. A DaemonSet's number follows from the nodes instead.
  int32_t replicas = 1;
  bool has_count = true;  // Otherwise `replicas` is only the default.
  std::optional<LabelSelector> selector;
  PodPtr pod_template;  // Null for a Deployment's past revision, of which a cluster keeps many.
  std::vector<ClaimPtr> claim_templates;
  int32_t first_ordinal = 0;

  UpdateStrategy strategy;
  // Of the template's fields that `pod_template` lacks, such as env. Unset in a snapshot, which
  // leaves them out.
  std::optional<uint64_t> template_hash;
  Symbol update_revision;          // By a StatefulSet's status.
  bool deadline_exceeded = false;  // A Deployment's rollout has stopped making progress.
  // How many more of a Job's pods can be evicted before it fails. Unset if any number can.
  std::optional<int32_t> retries_left;
  bool indexed = false;        // A Job's completionMode.
  bool has_succeeded = false;  // One of a Job's pods has.

  // Set if this stands for some pods of an object of another kind, such as a RayCluster.
  Symbol custom_kind;
  bool runs_alone = false;  // It runs now and then, as a CronJob does, and ends.
  // A label that numbers each run of `pods_per_index` pods.
  Symbol index_label;
  int32_t pods_per_index = 1;
};

using WorkloadPtr = std::shared_ptr<const Workload>;

template <Kind K>
struct WorkloadOf : Workload {
  static constexpr Kind kKind = K;
  WorkloadOf() : Workload(K) {}
};

using ReplicaSet = WorkloadOf<Kind::kReplicaSet>;
using ReplicationController = WorkloadOf<Kind::kReplicationController>;
using StatefulSet = WorkloadOf<Kind::kStatefulSet>;
using Deployment = WorkloadOf<Kind::kDeployment>;
using DaemonSet = WorkloadOf<Kind::kDaemonSet>;
using Job = WorkloadOf<Kind::kJob>;

constexpr bool IsWorkload(Kind kind) { return kind >= Kind::kReplicaSet && kind <= Kind::kJob; }

// The kind and name of what a user would call the pod's workload: for a pod of a Deployment, not
// the ReplicaSet. A pod with no controller is its own.
std::pair<std::string_view, std::string_view> WorkloadNameOf(const Pod& pod);

// Unlike Pod::IsSiblingOf, also for two revisions of a Deployment.
inline bool AreOfOneWorkload(const Pod& a, const Pod& b) {
  return a.IsSiblingOf(b) || (a.key.ns == b.key.ns && WorkloadNameOf(a) == WorkloadNameOf(b));
}

// A HorizontalPodAutoscaler.
struct Autoscaler : ObjectOf<Kind::kAutoscaler> {
  Symbol target_kind;
  Symbol target_name;
  int32_t min_replicas = 1;
  int32_t max_replicas = 1;
};

struct Service : ObjectOf<Kind::kService> {
  Labels selector;
};

struct Namespace : ObjectOf<Kind::kNamespace> {};

}  // namespace berth
