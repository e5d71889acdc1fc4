#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "kube/model/cluster_view.h"
#include "plugins/api/group_members.h"

namespace berth::group {

using NodeCounts = absl::flat_hash_map<const NodeInfo*, int64_t>;

// The state of a group's members that state a size.
struct Group {
  // Whether the pod asks for more than the members so far: a larger size, larger requests, or
  // berth.dev/group-within.
  bool OutgrownBy(const Pod& pod, const PodGroupSpec& asked, const ClusterView& cluster) const;

  PodGroupSpec spec;      // With the largest size that a member has stated, and the first `within`.
  PodPtr largest_member;  // The missing members are assumed to be like it.
  int64_t placed = 0;     // Bound or booked, and not terminating.
  int64_t bound = 0;

  // The start of its hold: when it got its first member, or lost one after it was complete.
  absl::Time since;
  uint64_t sequence = 0;  // Orders groups whose `since` is equal.
  bool complete = false;
  bool was_complete = false;
  // A member was booked or bound. Only such a group is remembered after its last member has gone.
  bool reserved = false;
  // Its last member was deleted or lost its booking. An update also removes a pod for a moment, so
  // `placed` cannot tell.
  bool abandoned = false;
};

// Tracks the groups that GroupLocality places: where their members are, and when each hold began.
class PodGroupTracker final : public HistoryTracker {
 public:
  using GroupSet = absl::flat_hash_set<const Group*>;

  // An abandoned group is remembered for `retention_ns` from the start of its hold.
  PodGroupTracker(const ClusterView& cluster, int64_t retention_ns);

  // Where no time has been set, as for a file, it is when the newest pod was created.
  absl::Time Now() const { return cluster_.now() == absl::UnixEpoch() ? newest_ : cluster_.now(); }

  const Group* Find(const ObjectKey& key) const;
  // Where the members are that state a size, that state none, and that have berth.dev/group-within.
  const NodeCounts& SizedMembers(const ObjectKey& key) const { return CountsIn(sized_, key); }
  const NodeCounts& UnsizedMembers(const ObjectKey& key) const { return CountsIn(unsized_, key); }
  // Those that decide the domain of a member with that spec.
  const NodeCounts& WithinMembers(const PodGroupSpec& spec) const {
    return CountsIn(spec.within == kWholeCluster ? sized_ : within_, spec.group);
  }
  // How many pods are neither placed nor known to have finished.
  int64_t Missing(const Group& group) const;

  // The groups that lack members, with and without berth.dev/group-within. They include abandoned
  // groups, and may include some that are past the retention.
  const GroupSet& incomplete_required() const { return incomplete_required_; }
  const GroupSet& incomplete_preferred() const { return incomplete_preferred_; }
  // False if no hold can be younger than `timeout`.
  bool MayHold(absl::Duration timeout) const {
    return !incomplete_required_.empty() && Now() < latest_since_ + timeout;
  }

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;
  void Reserve(const Pod& pod, const NodeInfo& node) override;
  void Unreserve(const Pod& pod) override;

 private:
  using CountsByGroup = absl::flat_hash_map<ObjectKey, NodeCounts>;

  std::optional<PodGroupSpec> MembershipOf(const Pod& pod) const;
  const NodeCounts& CountsIn(const CountsByGroup& all, const ObjectKey& key) const;
  void CountMember(const PodGroupSpec& spec, const NodeInfo& node, int change);
  void CountFinished(const Pod& pod, int change);

  bool IsExpired(const Group& group) const { return Now() >= group.since + retention_; }
  // Null unless the pod states a size and its group is known.
  Group* GroupToUpdate(const Pod& pod);
  void SaveGroup(const ObjectKey& key);
  Group& AddMember(const Pod& pod, const PodGroupSpec& spec);
  void RestartHold(Group& group);
  void UpdateSets(const Group& group);
  void Erase(const ObjectKey& key);
  void PruneExpired();

  const ClusterView& cluster_;
  const absl::Duration retention_;
  absl::Time newest_ = absl::UnixEpoch();
  const NodeCounts no_members_;

  // These follow from the cluster's pods.
  // By UID. The object that gave a pod its group may have changed by the time that it is removed.
  absl::flat_hash_map<Symbol, PodGroupSpec> counted_as_;
  CountsByGroup sized_;
  CountsByGroup unsized_;
  CountsByGroup within_;
  // By group and controller. Only a dump has any: the watch leaves finished pods out.
  absl::flat_hash_map<std::pair<ObjectKey, Symbol>, int64_t> finished_;

  // These depend on the order of events.
  absl::node_hash_map<ObjectKey, Group> groups_;
  GroupSet incomplete_required_;
  GroupSet incomplete_preferred_;
  absl::Time latest_since_ = absl::InfinitePast();
  absl::Time next_prune_ = absl::InfinitePast();
  uint64_t last_sequence_ = 0;
};

}  // namespace berth::group
