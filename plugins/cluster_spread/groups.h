#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "kube/model/cluster_state.h"
#include "plugins/group_locality/wish.h"

namespace berth::spread {

// The pods that are spread together, and where they are, booked ones included.
//
// A group is the pods of a namespace with one berth.dev/group label, or else with one controller.
// Pods that are terminating do not count, nor do those of another revision of one's own workload,
// so that a rolling update is even when the old pods are gone.
class Groups final : public Tracker {
 public:
  struct Cohort {  // One revision of one workload.
    absl::flat_hash_map<const NodeInfo*, int64_t> counts;
    absl::flat_hash_map<const Pod*, const NodeInfo*> pods;
  };

  explicit Groups(const ClusterState& /*cluster*/) {}

  static bool InGroup(const Pod& pod) { return !group::GroupOf(pod).name.empty(); }

  // Visits each cohort that counts for `pod`.
  void ForEachCohort(const Pod& pod, absl::FunctionRef<void(const Cohort&)> visit) const;
  // The pod's own, or null if none of it is placed.
  const Cohort* CohortOf(const Pod& pod) const;

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;

 private:
  using CohortKey = std::pair<Symbol, Symbol>;  // Workload and revision.

  static CohortKey KeyOf(const Pod& pod);

  absl::flat_hash_map<ObjectKey, absl::flat_hash_map<CohortKey, Cohort>> groups_;
};

}  // namespace berth::spread
