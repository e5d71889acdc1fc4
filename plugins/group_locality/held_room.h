#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory>
#include <vector>

#include "kube/model/domain_tree.h"
#include "plugins/group_locality/room.h"
#include "plugins/group_locality/settings.h"

namespace berth::group {

// On which nodes the room for incomplete groups lies, as one pod sees it.
class HeldRoom {
 public:
  // `spec` is empty for a pod that has none. For such pods the answer is cached.
  static absl::StatusOr<std::shared_ptr<const HeldRoom>> Against(const CycleInput& input,
                                                                 const PodGroupSpec& spec,
                                                                 const Settings& settings);

  const HeldByNode& by_node() const { return held_; }
  // The share of the cluster that counts against a member's namespace, its own group's aside.
  double namespace_share() const { return namespace_share_; }

 private:
  class Cache;

  // For how many pods a group holds room: against other groups with berth.dev/group-within, against
  // all pods, which maxHeldPercent limits, and against this pod.
  struct Hold {
    const Group* group = nullptr;
    int64_t missing = 0;
    int64_t from_groups = 0;
    int64_t from_all = 0;
    int64_t from_pod = 0;
    NodeSpan domain;
  };

  void SizeHolds(const CycleInput& input, const PodGroupSpec& spec, const Settings& settings);
  void FindDomains(const ClusterView& cluster, const Settings& settings);
  absl::Status AssignNodes(const Hold& hold, const CycleInput& input);
  // Assigns again the holds that the pods on these nodes bear on.
  absl::Status Update(absl::flat_hash_set<const NodeInfo*> changed, const CycleInput& input);

  std::vector<Hold> holds_;  // In the order in which they get their room.
  std::vector<std::shared_ptr<const DomainTree>> trees_;  // Their domains point into these.
  absl::flat_hash_map<const NodeInfo*, std::vector<size_t>> holds_by_node_;  // Made on first need.
  HeldByNode all_;
  HeldByNode held_;
  double namespace_share_ = 0;
  absl::Time next_expiry_ = absl::InfiniteFuture();
};

}  // namespace berth::group
