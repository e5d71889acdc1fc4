#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kube/model/pod.h"

namespace berth {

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

struct Service : ObjectOf<Kind::kService> {
  Labels selector;
};

struct Namespace : ObjectOf<Kind::kNamespace> {};

}  // namespace berth
