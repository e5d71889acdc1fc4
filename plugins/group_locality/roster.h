#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "kube/model/cluster_state.h"
#include "plugins/group_locality/wish.h"

namespace berth::group {

using NodeCounts = absl::flat_hash_map<const NodeInfo*, int64_t>;

// The members that state a size.
struct Group {
  // Whether the pod asks for more than the members so far: a larger size or shape, or a rule.
  bool OutgrownBy(const Pod& pod, const Wish& asked) const;

  Wish wish;           // With the largest size that a member has stated, and the first rule.
  PodPtr shape;        // Its largest member, which stands for the missing ones.
  NodeCounts members;  // Bound or booked, and not terminating.
  int64_t placed = 0;
  int64_t bound = 0;

  // When it got its first member, or first lost one after it was whole. A hold runs from here.
  absl::Time since;
  uint64_t turn = 0;  // Orders groups whose times are equal.
  bool whole = false;
  bool was_whole = false;
  bool real = false;   // A member was bound, or stayed booked for longer than a rehearsal can.
  absl::Time noticed;  // By the cluster's clock, as is `emptied`.
  absl::Time emptied;
};

// The groups that have asked to stay close, and where their members are.
//
// Rehearsals place and lift pods, and an update removes a pod before it places it again. So a
// group's history begins only once it is `real`, and a loss counts only once ObjectChanged confirms
// it.
class Roster final : public Tracker {
 public:
  using GroupSet = absl::flat_hash_set<const Group*>;

  explicit Roster(const ClusterState& cluster);

  // A dump has no clock, and is taken to be as old as its newest pod.
  absl::Time Now() const { return cluster_.now() == absl::UnixEpoch() ? newest_ : cluster_.now(); }

  const Group* Find(const ObjectKey& key) const;
  // Where the members with berth.dev/group-within are, whether or not they state a size.
  const NodeCounts& Confined(const ObjectKey& key) const { return CountsIn(confined_, key); }
  // Where the members that state no size are.
  const NodeCounts& Unsized(const ObjectKey& key) const { return CountsIn(unsized_, key); }
  // The pods that are neither placed nor known to have finished.
  int64_t Missing(const Group& group) const;

  // The groups that have lacked members for a short while, abandoned ones included.
  const GroupSet& short_hard() const { return short_hard_; }
  const GroupSet& short_soft() const { return short_soft_; }
  bool MayHold(absl::Duration timeout) const {
    return !short_hard_.empty() && Now() < latest_since_ + timeout;
  }
  // Drops from those sets what is older than the longest `memory` that any profile has asked for.
  void Expire(absl::Duration memory) const;

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  using CountsByGroup = absl::flat_hash_map<ObjectKey, NodeCounts>;

  const NodeCounts& CountsIn(const CountsByGroup& all, const ObjectKey& key) const;
  void Locate(const Wish& wish, const NodeInfo& node, int change);
  Group& Enrol(const Pod& pod, const Wish& wish);
  void CountFinished(const Pod& pod, int change);
  void Settle(const Pod& pod);
  void List(const Group& group);
  void Unlist(const Group& group) const;

  const ClusterState& cluster_;
  absl::Time newest_ = absl::UnixEpoch();
  absl::Time latest_since_ = absl::InfinitePast();
  uint64_t turns_ = 0;
  CountsByGroup confined_;
  CountsByGroup unsized_;
  const NodeCounts nowhere_;
  // By group and controller. Only a dump has any: the watch leaves finished pods out.
  absl::flat_hash_map<std::pair<ObjectKey, Symbol>, int64_t> finished_;
  mutable absl::node_hash_map<ObjectKey, Group> groups_;
  mutable GroupSet short_hard_;
  mutable GroupSet short_soft_;
  mutable absl::Duration memory_;
};

}  // namespace berth::group
