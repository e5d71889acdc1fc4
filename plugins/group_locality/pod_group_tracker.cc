#include "plugins/group_locality/pod_group_tracker.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <vector>

namespace berth::group {
namespace {

bool IsKnown(absl::Time time) { return time > absl::UnixEpoch() && time < absl::InfiniteFuture(); }

}  // namespace

bool Group::OutgrownBy(const Pod& pod, const PodGroupSpec& asked,
                       const ClusterView& cluster) const {
  return asked.size > spec.size || (spec.within.empty() && !asked.within.empty()) ||
         (!was_complete && RequestSize(pod, cluster) > RequestSize(*largest_member, cluster));
}

PodGroupTracker::PodGroupTracker(const ClusterView& cluster, int64_t retention_ns)
    : cluster_(cluster), retention_(absl::Nanoseconds(retention_ns)) {
  cluster.ForEach<Pod>([this](const Pod& pod) {
    for (const absl::Time time : {pod.created, pod.scheduled_at}) {
      if (IsKnown(time)) newest_ = std::max(newest_, time);
    }
    CountFinished(pod, 1);
  });
}

std::optional<PodGroupSpec> PodGroupTracker::MembershipOf(const Pod& pod) const {
  if (!HasPodGroupSpec(pod)) return std::nullopt;
  absl::StatusOr<PodGroupSpec> spec = PodGroupSpecOf(pod, cluster_);
  if (!spec.ok() || spec->group.name.empty()) return std::nullopt;
  return *std::move(spec);
}

const Group* PodGroupTracker::Find(const ObjectKey& key) const {
  const auto found = groups_.find(key);
  return found != groups_.end() ? &found->second : nullptr;
}

int64_t PodGroupTracker::Missing(const Group& group) const {
  const auto finished = finished_.find({group.spec.group, group.largest_member->owner.uid});
  const int64_t done = finished != finished_.end() ? finished->second : 0;
  return std::max<int64_t>(group.spec.size - std::max<int64_t>(group.placed, 1) - done, 0);
}

void PodGroupTracker::PodPlaced(const Pod& pod, const NodeInfo& node) {
  const std::optional<PodGroupSpec> spec = MembershipOf(pod);
  if (!spec || pod.deleting) return;
  counted_as_[pod.uid] = *spec;
  if (spec->sized && !undoing()) {
    Group& group = AddMember(pod, *spec);
    ++group.placed;
    if (!pod.node_name.empty()) {
      group.reserved = true;
      // After a restart, the hold is dated by the members that are bound.
      if (!group.was_complete && IsKnown(pod.scheduled_at))
        group.since = std::min(group.since, pod.scheduled_at);
      if (++group.bound >= group.spec.size) group.complete = group.was_complete = true;
    }
    UpdateSets(group);
  }
  CountMember(*spec, node, 1);
}

void PodGroupTracker::PodRemoved(const Pod& pod, const NodeInfo& node) {
  const auto counted = counted_as_.extract(pod.uid);
  if (!counted) return;
  const PodGroupSpec& spec = counted.mapped();
  CountMember(spec, node, -1);
  if (!spec.sized || undoing() || !groups_.contains(spec.group)) return;
  SaveGroup(spec.group);
  Group& group = groups_.at(spec.group);
  if (!pod.node_name.empty()) --group.bound;
  if (--group.placed == 0 && !group.reserved) Erase(spec.group);
}

// An update removes a pod and places it again, so only now is it known whether a member was lost.
void PodGroupTracker::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind != Kind::kPod) return;
  if (after != nullptr) CountFinished(*after->As<Pod>(), 1);
  if (before == nullptr) return;
  CountFinished(*before->As<Pod>(), -1);
  if (undoing()) return;
  PruneExpired();
  Group* group = GroupToUpdate(*before->As<Pod>());
  if (group == nullptr) return;
  if (group->placed == 0) {
    // An unused hold is remembered, so that resubmitting the group does not renew it. A simulation
    // shows the end state of a change, in which that wait is over.
    group->abandoned = true;
    if (group->was_complete || IsExpired(*group) || in_what_if()) Erase(group->spec.group);
  } else if (group->complete && group->bound < group->spec.size) {
    group->complete = false;
    RestartHold(*group);
    UpdateSets(*group);
  }
}

void PodGroupTracker::Reserve(const Pod& pod, const NodeInfo& /*node*/) {
  if (Group* group = GroupToUpdate(pod)) group->reserved = true;
}

void PodGroupTracker::Unreserve(const Pod& pod) {
  Group* group = GroupToUpdate(pod);
  if (group == nullptr || group->placed > 0) return;
  group->abandoned = true;
  if (IsExpired(*group)) Erase(group->spec.group);
}

const NodeCounts& PodGroupTracker::CountsIn(const CountsByGroup& all, const ObjectKey& key) const {
  const auto found = all.find(key);
  return found != all.end() ? found->second : no_members_;
}

void PodGroupTracker::CountMember(const PodGroupSpec& spec, const NodeInfo& node, int change) {
  const auto count = [&](CountsByGroup& all) {
    NodeCounts& counts = all[spec.group];
    counts[&node] += change;
    if (counts[&node] == 0) counts.erase(&node);
    if (counts.empty()) all.erase(spec.group);
  };
  if (!spec.within.empty() && spec.within != kWholeCluster) count(within_);
  count(spec.sized ? sized_ : unsized_);
}

void PodGroupTracker::CountFinished(const Pod& pod, int change) {
  // A Job's own size leaves out the pods that have succeeded.
  if (!pod.finished || !pod.annotations.Has(kSizeKey)) return;
  const std::pair key(GroupIndexKeyOf(pod), pod.owner.uid);
  finished_[key] += change;
  if (finished_[key] == 0) finished_.erase(key);
}

Group* PodGroupTracker::GroupToUpdate(const Pod& pod) {
  const std::optional<PodGroupSpec> spec = MembershipOf(pod);
  const auto found = spec && spec->sized ? groups_.find(spec->group) : groups_.end();
  if (found == groups_.end()) return nullptr;
  SaveGroup(spec->group);
  return &found->second;
}

void PodGroupTracker::SaveGroup(const ObjectKey& key) {
  if (!in_what_if()) return;
  const Group* group = Find(key);
  OnUndo([this, key, saved = group != nullptr ? std::optional(*group) : std::nullopt] {
    if (saved) {
      UpdateSets(groups_[key] = *saved);
    } else {
      Erase(key);
    }
  });
}

Group& PodGroupTracker::AddMember(const Pod& pod, const PodGroupSpec& spec) {
  SaveGroup(spec.group);
  const auto [entry, added] = groups_.try_emplace(spec.group);
  Group& group = entry->second;
  const bool first = added || group.abandoned;
  if (added || (group.abandoned && IsExpired(group))) {
    group = {};
    RestartHold(group);
  } else if (group.OutgrownBy(pod, spec, cluster_) &&
             (group.complete || (pod.node_name.empty() && IsExpired(group)))) {
    RestartHold(group);
  }
  group.abandoned = false;
  if (first || RequestSize(pod, cluster_) >= RequestSize(*group.largest_member, cluster_))
    group.largest_member = cluster_.FindPlacement(pod.uid)->pod;
  if (first || spec.size > group.spec.size) {
    group.spec.size = spec.size;
    group.complete = group.was_complete = false;
  }
  group.spec.group = spec.group;
  if (first || group.spec.within.empty() || WithinMembers(group.spec).empty())
    group.spec.within = spec.within;
  return group;
}

void PodGroupTracker::RestartHold(Group& group) {
  group.since = Now();
  group.sequence = ++last_sequence_;
}

void PodGroupTracker::UpdateSets(const Group& group) {
  incomplete_required_.erase(&group);
  incomplete_preferred_.erase(&group);
  // PruneExpired finds an abandoned group through these sets.
  if (group.complete || (IsExpired(group) && !group.abandoned)) return;
  if (group.spec.within.empty()) {
    incomplete_preferred_.insert(&group);
  } else {
    incomplete_required_.insert(&group);
    latest_since_ = std::max(latest_since_, group.since);
  }
}

void PodGroupTracker::Erase(const ObjectKey& key) {
  const auto found = groups_.find(key);
  if (found == groups_.end()) return;
  incomplete_required_.erase(&found->second);
  incomplete_preferred_.erase(&found->second);
  groups_.erase(found);
}

// Frees memory and changes no answer, since every reader checks a group's age.
void PodGroupTracker::PruneExpired() {
  if (in_what_if() || Now() < next_prune_) return;
  next_prune_ = Now() + absl::Seconds(1);
  std::vector<const Group*> listed(incomplete_required_.begin(), incomplete_required_.end());
  listed.insert(listed.end(), incomplete_preferred_.begin(), incomplete_preferred_.end());
  for (const Group* group : listed) {
    if (!IsExpired(*group)) continue;
    if (group->abandoned) {
      Erase(group->spec.group);
    } else {
      UpdateSets(*group);
    }
  }
}

}  // namespace berth::group
