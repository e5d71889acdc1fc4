#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "kube/model/cluster_view.h"
#include "plugins/api/pod_group.h"

namespace berth::spread {

// The pods that are spread together, and where they are, booked ones included.
//
// A group is the pods of a namespace with one berth.dev/group label, or else with one controller.
// Pods that are terminating do not count, nor do those of another revision of one's own workload,
// so that a rolling update is even when the old pods are gone.
class SpreadGroups final : public Tracker {
 public:
  struct Revision {  // One revision of one workload.
    absl::flat_hash_map<const NodeInfo*, int64_t> counts;
    absl::flat_hash_map<const Pod*, const NodeInfo*> pods;
  };

  explicit SpreadGroups(const ClusterView& /*cluster*/) {}

  static bool InGroup(const Pod& pod) { return !group::GroupOf(pod).name.empty(); }

  // Visits each revision that counts for `pod`.
  void ForEachRevision(const Pod& pod, absl::FunctionRef<void(const Revision&)> visit) const;
  // The pod's own, or null if none of it is placed.
  const Revision* RevisionOf(const Pod& pod) const;

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;

 private:
  using RevisionKey = std::pair<Symbol, Symbol>;  // Workload and revision.

  static RevisionKey KeyOf(const Pod& pod);

  absl::flat_hash_map<ObjectKey, absl::flat_hash_map<RevisionKey, Revision>> groups_;
};

}  // namespace berth::spread
