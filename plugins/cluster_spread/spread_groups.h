#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>

#include "kube/model/domain_tree.h"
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

  // The pods that count for `pod`, by domain.
  std::vector<int32_t> CountFor(const Pod& pod,
                                const std::shared_ptr<const DomainTree>& tree) const;
  // The pod's own, or null if none of it is placed.
  const Revision* RevisionOf(const Pod& pod) const;

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  using RevisionKey = std::pair<Symbol, Symbol>;  // Workload and revision.

  // The last count of a large group, which is kept current.
  struct Kept {
    ObjectKey group;
    RevisionKey own;
    std::shared_ptr<const DomainTree> tree;
    std::vector<int32_t> pods;
  };

  static RevisionKey KeyOf(const Pod& pod);
  void UpdateKept(const Pod& pod, const NodeInfo& node, int32_t change);

  absl::flat_hash_map<ObjectKey, absl::flat_hash_map<RevisionKey, Revision>> groups_;
  mutable std::optional<Kept> kept_;
};

}  // namespace berth::spread
