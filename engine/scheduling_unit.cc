#include "engine/scheduling_unit.h"

#include <algorithm>

#include "plugins/api/group_conventions.h"
#include "plugins/api/group_members.h"

namespace berth {
namespace {

// A controller makes a group's pods within moments of each other.
constexpr absl::Duration kWaitForMembers = absl::Seconds(3);

// The pod first, and then the oldest: the order in which members count towards a minimum.
void SortByClaim(std::vector<group::Member>& members, const Pod& first) {
  std::ranges::sort(members, {}, [&](const group::Member& member) {
    return std::tuple(member.pod->uid != first.uid, member.pod->created, member.pod->key);
  });
}

struct Census {
  std::vector<group::Member> waiting;  // Those that this profile could place now.
  int64_t size = 0;
  int64_t placed = 0;  // Of the members that `size` counts.
  int64_t sized_waiting = 0;
  bool together = false;
  bool running = false;  // The joint start has happened.
};

Census TakeCensus(const PodPtr& pod, const group::PodGroupSpec& spec, const ClusterView& cluster,
                  const std::function<bool(const Symbol&)>& is_reserved) {
  std::vector<group::Member> members = cluster.Track<group::GroupMembers>().OthersOf(*pod, spec);
  members.push_back({pod, spec});
  Census census{.running = spec.has_succeeded};
  for (group::Member& member : members) {
    const Pod& each = *member.pod;
    if (member.spec.sized) census.size = std::max(census.size, member.spec.size);
    census.together |= member.spec.together;
    if (each.uid != pod->uid && cluster.FindPlacement(each.uid) != nullptr &&
        !(is_reserved && is_reserved(each.uid))) {
      census.placed += member.spec.sized ? 1 : 0;
      census.running |= member.spec.sized && member.spec.together && !member.spec.goes_first;
    } else if (each.gates.empty() && each.scheduler_name == pod->scheduler_name) {
      census.sized_waiting += member.spec.sized ? 1 : 0;
      census.waiting.push_back(std::move(member));
    }
  }
  return census;
}

}  // namespace

SchedulingUnit SchedulingUnit::Alone(PodPtr pod) {
  return {.key = {pod->key.ns, pod->uid}, .pod = pod, .members = {{std::move(pod)}}};
}

SchedulingUnit SchedulingUnit::Of(const PodPtr& pod, const Profile& profile,
                                  const ClusterView& cluster,
                                  const std::function<bool(const Symbol&)>& is_reserved) {
  SchedulingUnit unit = Alone(pod);
  if (profile.group_plugin == nullptr || !group::HasPodGroupSpec(*pod) || !pod->gates.empty())
    return unit;
  const absl::StatusOr<group::PodGroupSpec> spec = group::PodGroupSpecOf(*pod, cluster);
  if (!spec.ok() || (spec->within.empty() && !spec->together)) return unit;
  Census census = TakeCensus(pod, *spec, cluster, is_reserved);
  unit.together = census.together;
  unit.size = census.size;
  unit.placed = census.placed;

  int64_t need = std::max<int64_t>(census.size, 1) - census.placed;
  // A member that has gone may have finished, so a group that runs does not wait for it.
  if (census.running) need = std::min(need, census.sized_waiting);
  const int64_t absent = std::max<int64_t>(need - census.sized_waiting, 0);
  if (need <= 0 || (spec->goes_first && absent > 0)) return unit;
  if (!census.together) {
    const bool is_new = absl::AbsDuration(cluster.now() - pod->created) < kWaitForMembers;
    const bool waits = is_new && spec->sized && !spec->size_is_annotated;
    if (census.placed > 0 || (absent > 0 && !waits)) return unit;
  }

  SortByClaim(census.waiting, *pod);
  unit.members.clear();
  for (const auto& [member, its] : census.waiting) {
    if (its.sized && need-- <= 0) continue;
    if (unit.within.empty() && its.within != group::kWholeCluster) unit.within = its.within;
    unit.members.push_back({member, !its.within.empty() && its.within == unit.within});
  }
  std::ranges::sort(unit.members, [&](const Member& a, const Member& b) {
    return std::pair(group::RequestSize(*b.pod, cluster), a.pod->key) <
           std::pair(group::RequestSize(*a.pod, cluster), b.pod->key);
  });
  unit.absent = absent;
  if (unit.is_group()) {
    unit.key = spec->group;
  } else {
    unit.within = {};
  }
  return unit;
}

int32_t SchedulingUnit::priority() const {
  return std::ranges::min(members, {}, [](const Member& m) { return m.pod->priority; })
      .pod->priority;
}

bool SchedulingUnit::Has(const Symbol& uid) const {
  return std::ranges::any_of(members, [&](const Member& m) { return m.pod->uid == uid; });
}

std::string SchedulingUnit::Name() const {
  return fmt::format("{}pod {}", is_group() ? "the group of " : "", members[0].pod->key.ToString());
}

bool MayWaitForBerth(const Pod& pod) {
  if (pod.annotations.Has(names::kGpuLink) || pod.annotations.Has(group::kWithinKey) ||
      pod.annotations.Has(group::kStartKey))
    return true;
  const group::Convention convention = group::ConventionOf(pod);
  return convention.IsPodGroup() || !convention.within.empty() ||
         !group::KueueTopologyOf(pod).empty();
}

}  // namespace berth
