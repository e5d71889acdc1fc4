#include "plugins/group_locality/roster.h"

#include <algorithm>
#include <optional>
#include <tuple>

namespace berth::group {
namespace {

std::optional<Wish> MembershipOf(const Pod& pod) {
  if (!HasWish(pod)) return std::nullopt;
  absl::StatusOr<Wish> wish = WishOf(pod);
  if (!wish.ok() || wish->group.name.empty()) return std::nullopt;
  return *std::move(wish);
}

bool IsKnown(absl::Time time) { return time > absl::UnixEpoch() && time < absl::InfiniteFuture(); }

auto Bulk(const Pod& pod) {
  const Resources& asked = pod.request.total;
  int64_t devices = 0;
  for (const auto& [resource, amount] : asked.others) devices = SaturatingAdd(devices, amount);
  return std::tuple(devices, asked.cpu, asked.memory);
}

}  // namespace

bool Group::OutgrownBy(const Pod& pod, const Wish& asked) const {
  return asked.size > wish.size || (wish.within.empty() && !asked.within.empty()) ||
         (!was_whole && Bulk(pod) > Bulk(*shape));
}

Roster::Roster(const ClusterState& cluster) : cluster_(cluster) {
  cluster.ForEach<Pod>([this](const Pod& pod) {
    for (const absl::Time time : {pod.created, pod.scheduled_at}) {
      if (IsKnown(time)) newest_ = std::max(newest_, time);
    }
    CountFinished(pod, 1);
  });
}

const Group* Roster::Find(const ObjectKey& key) const {
  const auto found = groups_.find(key);
  return found != groups_.end() ? &found->second : nullptr;
}

int64_t Roster::Missing(const Group& group) const {
  const auto finished = finished_.find({group.wish.group, group.shape->owner.uid});
  const int64_t done = finished != finished_.end() ? finished->second : 0;
  return std::max<int64_t>(group.wish.size - std::max<int64_t>(group.placed, 1) - done, 0);
}

void Roster::Expire(absl::Duration memory) const {
  memory_ = std::max(memory_, memory);
  std::vector<const Group*> old;
  for (const GroupSet* set : {&short_hard_, &short_soft_}) {
    for (const Group* group : *set) {
      const bool rehearsed = group->placed == 0 && !group->real;
      if (Now() >= group->since + memory_ || (rehearsed && group->emptied != cluster_.now()))
        old.push_back(group);
    }
  }
  for (const Group* group : old) {
    Unlist(*group);
    if (group->placed == 0) groups_.erase(groups_.find(group->wish.group));
  }
}

const NodeCounts& Roster::CountsIn(const CountsByGroup& all, const ObjectKey& key) const {
  const auto found = all.find(key);
  return found != all.end() ? found->second : nowhere_;
}

void Roster::Locate(const Wish& wish, const NodeInfo& node, int change) {
  const auto count = [&](CountsByGroup& all) {
    NodeCounts& counts = all[wish.group];
    counts[&node] += change;
    if (counts[&node] == 0) counts.erase(&node);
    if (counts.empty()) all.erase(wish.group);
  };
  if (!wish.within.empty()) count(confined_);
  if (!wish.sized) count(unsized_);
}

Group& Roster::Enrol(const Pod& pod, const Wish& wish) {
  const auto [entry, added] = groups_.try_emplace(wish.group);
  Group& group = entry->second;
  const bool begins = added || (group.placed == 0 && group.emptied != cluster_.now());
  if (added || (begins && !group.real)) {
    group = {.since = Now(), .turn = ++turns_, .noticed = cluster_.now()};
  } else if (group.OutgrownBy(pod, wish)) {
    const bool forgotten = pod.node_name.empty() && Now() >= group.since + memory_;
    if (group.whole || forgotten) {
      group.since = Now();
      group.turn = ++turns_;
    }
  }
  if (begins || Bulk(pod) >= Bulk(*group.shape)) group.shape = cluster_.FindPlacement(pod.uid)->pod;
  if (begins || wish.size > group.wish.size) {
    group.wish.size = wish.size;
    group.whole = group.was_whole = false;
  }
  group.wish.group = wish.group;
  if (begins || group.wish.within.empty() || Confined(wish.group).empty())
    group.wish.within = wish.within;
  return group;
}

void Roster::PodPlaced(const Pod& pod, const NodeInfo& node) {
  const std::optional<Wish> wish = MembershipOf(pod);
  if (!wish || pod.deleting) return;
  if (!wish->sized) {
    Locate(*wish, node, 1);
    return;
  }
  Group& group = Enrol(pod, *wish);
  Locate(*wish, node, 1);
  ++group.members[&node];
  ++group.placed;
  if (!pod.node_name.empty()) {
    group.real = true;
    if (!group.was_whole && IsKnown(pod.scheduled_at))
      group.since = std::min(group.since, pod.scheduled_at);
    if (++group.bound >= group.wish.size) group.whole = group.was_whole = true;
  }
  List(group);
}

void Roster::PodRemoved(const Pod& pod, const NodeInfo& node) {
  const std::optional<Wish> wish = MembershipOf(pod);
  if (!wish || pod.deleting) return;
  Locate(*wish, node, -1);
  if (!wish->sized) return;
  Group& group = groups_.at(wish->group);
  if (--group.members[&node] == 0) group.members.erase(&node);
  if (!pod.node_name.empty()) --group.bound;
  group.real |= group.noticed != cluster_.now();
  if (--group.placed > 0) return;
  group.emptied = cluster_.now();
  List(group);  // So that Expire finds it.
}

void Roster::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind != Kind::kPod) return;
  if (after != nullptr) CountFinished(*after->As<Pod>(), 1);
  if (before == nullptr) return;
  CountFinished(*before->As<Pod>(), -1);
  Settle(*before->As<Pod>());
}

void Roster::CountFinished(const Pod& pod, int change) {
  if (!pod.finished) return;
  if (const std::optional<Wish> wish = MembershipOf(pod); wish && wish->sized) {
    const std::pair key(wish->group, pod.owner.uid);
    finished_[key] += change;
    if (finished_[key] == 0) finished_.erase(key);
  }
}

void Roster::Settle(const Pod& pod) {
  const std::optional<Wish> wish = MembershipOf(pod);
  const auto found = wish && wish->sized ? groups_.find(wish->group) : groups_.end();
  if (found == groups_.end()) return;
  Group& group = found->second;
  // A group that held room and never used it is remembered, so that it cannot start its time anew.
  const bool owes = group.real && !group.was_whole && group.noticed != cluster_.now();
  if (group.placed == 0 && !owes) {
    Unlist(group);
    groups_.erase(found);
  } else if (group.whole && group.bound < group.wish.size) {
    group.whole = false;
    group.since = Now();
    group.turn = ++turns_;
    List(group);
  }
}

void Roster::List(const Group& group) {
  Unlist(group);
  if (group.whole) return;
  if (group.wish.within.empty()) {
    short_soft_.insert(&group);
  } else {
    short_hard_.insert(&group);
    latest_since_ = std::max(latest_since_, group.since);
  }
}

void Roster::Unlist(const Group& group) const {
  short_hard_.erase(&group);
  short_soft_.erase(&group);
}

}  // namespace berth::group
