#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <tuple>
#include <vector>

#include "kube/model/cluster_state.h"
#include "kube/model/workload.h"

namespace berth {

// Which workload a pod belongs to, as users name it.
struct WorkloadId {
  Symbol kind;
  ObjectKey key;

  static WorkloadId Of(const Pod& pod);
  static WorkloadId Of(const Workload& workload);
  std::string ToString() const { return fmt::format("{} {}", kind, key.ToString()); }
  auto operator<=>(const WorkloadId&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const WorkloadId& id) {
    return H::combine(std::move(state), id.kind, id.key);
  }
};

// Those that are neither finished nor terminating, oldest first. They are told by their controller,
// and not by a selector, which another workload's may overlap.
std::vector<PodPtr> PodsOf(const WorkloadId& workload, const ClusterView& cluster);
inline std::vector<PodPtr> PodsOf(const Workload& workload, const ClusterView& cluster) {
  return PodsOf(WorkloadId::Of(workload), cluster);
}

// The label that tells a Deployment's, a StatefulSet's or a DaemonSet's revisions apart.
const Symbol& RevisionLabel(Kind kind);
int64_t OrdinalOf(const Pod& pod);
// Why nothing would replace the pod if it were evicted. Unset if its controller would.
std::optional<std::string> WhyNotReplaced(const Pod& pod, const ClusterView& cluster);

// A pod as a controller would send it to the API server, and the claims that it makes for it first.
struct Replica {
  std::shared_ptr<Pod> pod;
  std::vector<ClaimPtr> claims;
  bool names_node = false;  // As written. `pod` is pinned to that node instead.
};

// Makes a workload's pods as its controller does.
class Replicator {
 public:
  // The pods join the revision of `sibling`, or without one, start a new revision.
  Replicator(WorkloadPtr workload, const Pod* sibling, const ClusterView& cluster);

  // What its pods have in common.
  const Pod& model() const { return model_; }
  // For a Deployment, the ReplicaSet of the revision, unless the cluster has it.
  ObjectPtr MissingOwner() const;
  // Takes the next name or ordinal that no pod has.
  Replica Next();
  // For a StatefulSet.
  Replica ForOrdinal(int64_t ordinal) const;
  // With the name and the claims of a pod that an operator made.
  Replica InPlaceOf(const Pod& old) const;
  // For a DaemonSet. No pod if it would not run one there.
  Replica ForNode(const Node& node) const;

 private:
  Replica Named(std::string_view name) const;

  const WorkloadPtr workload_;
  const ClusterView& cluster_;
  Pod model_;
  bool names_node_ = false;
  std::string prefix_;  // Of the names.
  int64_t number_;
};

// A workload that would make more pods like this one.
WorkloadPtr WorkloadLike(const Pod& pod);

}  // namespace berth
