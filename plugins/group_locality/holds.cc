#include "plugins/group_locality/holds.h"

#include <algorithm>
#include <tuple>

#include "plugins/group_locality/network_topology.h"

namespace berth::group {
namespace {

constexpr double kRounding = 1e-9;
constexpr std::string_view kHeld = "the room is held for another group";

Remedy DeleteMembers(const Group& group, const PodGroupTracker& groups) {
  std::vector<Symbol> uids;
  for (const auto& [node, count] : groups.SizedMembers(group.spec.group)) {
    for (const PodPtr& pod : node->pods()) {
      if (HasPodGroupSpec(*pod) &&
          PodGroupSpecOf(*pod).value_or(PodGroupSpec{}).group == group.spec.group)
        uids.push_back(pod->uid);
    }
  }
  return {fmt::format("wait for the hold to end, or delete the group of pod {}",
                      group.largest_member->key.ToString()),
          Effort::kChangeCluster, [uids](Pod&, WhatIf& what_if) {
            for (const Symbol& uid : uids) what_if.Evict(uid);
          }};
}

// Whether the nodes, if they were empty, would have the resources for `count` copies of the pod.
bool CouldEverTake(NodeSpan nodes, const Pod& pod, int64_t count, const ClusterTotals& totals) {
  for (const NodeInfo* node : nodes) {
    int64_t copies = count;
    pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
      if (totals.Offers(resource)) copies = std::min(copies, node->Allocatable(resource) / amount);
    });
    count -= copies;
  }
  return count == 0;
}

}  // namespace

Remedy RemoveWithinRule() {
  return EditPod(fmt::format("remove the annotation {}", kWithinKey), Effort::kGiveUp,
                 [](Pod& pod) { pod.annotations.Erase(kWithinKey); });
}

Holds::Holds(const CycleInput& input, const Settings& settings)
    : input_(input),
      settings_(settings),
      groups_(settings.GroupsOf(input.cluster)),
      totals_(input.cluster.Track<ClusterTotals>()) {}

absl::StatusOr<Holds> Holds::Against(const CycleInput& input, const PodGroupSpec& spec,
                                     const Settings& settings) {
  Holds holds(input, settings);
  HeldByNode all;
  for (const HoldSize& hold : holds.SizeHolds(spec)) {
    // The pod could evict these members, so holding room for them would only cost an eviction.
    if (hold.group->largest_member->priority < input.pod.priority) break;
    int64_t against_pod = spec.within.empty() ? hold.from_all : hold.from_groups;
    if (hold.group->spec.group == spec.group && spec.sized) against_pod = 0;
    BERTH_RETURN_IF_ERROR(holds.AssignNodes(hold, against_pod, all));
  }
  return holds;
}

std::vector<Holds::HoldSize> Holds::SizeHolds(const PodGroupSpec& spec) {
  std::vector<HoldSize> sizes;
  absl::flat_hash_map<Symbol, double> used;  // By namespace.
  for (const Group* group : groups_.incomplete_required()) {
    const int64_t missing = groups_.Missing(*group);
    const absl::Duration age = groups_.Now() - group->since;
    const bool live = group->placed > 0 && age < settings_.timeout;
    const bool unused = !group->was_complete && age < settings_.retention();
    if (missing == 0 || (!live && !unused)) continue;
    const ObjectKey& key = group->spec.group;
    const double share = static_cast<double>(missing) * totals_.ShareOf(*group->largest_member);
    if (key.ns == input_.pod.key.ns && key != spec.group) namespace_share_ += share;
    if (live) {
      sizes.push_back({group, missing, missing});
    } else {
      used[key.ns] += share;
    }
  }
  // By priority and then by start, so that each gets the room that it was checked against.
  std::ranges::sort(sizes, {}, [](const HoldSize& c) {
    return std::tuple(-int64_t{c.group->largest_member->priority},
                      absl::ToUnixSeconds(c.group->since), c.group->sequence);
  });
  for (HoldSize& hold : sizes) {
    double& spent = used[hold.group->spec.group.ns];
    const double each = std::max(totals_.ShareOf(*hold.group->largest_member), kRounding);
    const double allowed = std::max(settings_.max_held_share - spent, 0.0) / each + kRounding;
    hold.from_all = std::min(hold.from_all, static_cast<int64_t>(allowed));
    // Two large groups would deadlock if each could start in what the cap denies the other.
    if (spent > 0) hold.from_groups = hold.from_all;
    spent += static_cast<double>(hold.from_groups) * each;
  }
  return sizes;
}

absl::Status Holds::AssignNodes(const HoldSize& hold, int64_t against_pod, HeldByNode& all) {
  const Group& group = *hold.group;
  const NetworkTopology network(input_.cluster, settings_.levels, group.spec.within);
  const std::optional<DomainId> domain =
      network.DomainOfMost(groups_.WithinMembers(group.spec.group));
  if (!domain) return absl::OkStatus();
  const std::vector<const NodeInfo*> nodes = network.NodesIn(*domain);
  BERTH_ASSIGN_OR_RETURN(const std::vector<int64_t> rooms,
                         CountRoomPerNode({*group.largest_member, input_.cluster, input_.evicted,
                                           input_.group_room_filters},
                                          nodes, all));
  // Room beyond the cap is held only for a group that could complete in its domain.
  int64_t left = CouldEverTake(nodes, *group.largest_member, groups_.Missing(group), totals_)
                     ? hold.from_groups
                     : hold.from_all;
  for (size_t i = 0; i < nodes.size() && left > 0; ++i) {
    const int64_t count = std::min(rooms[i], left);
    if (count == 0) continue;
    all[nodes[i]].push_back({&group, count});
    if (against_pod > 0) held_[nodes[i]].push_back({&group, std::min(count, against_pod)});
    left -= count;
    against_pod -= count;
  }
  return absl::OkStatus();
}

bool Holds::IsWithinCap(double share) const {
  return share == 0 || namespace_share_ == 0 ||
         namespace_share_ + share <= settings_.max_held_share + kRounding;
}

int64_t Holds::Room(const NodeInfo& node) const {
  const auto here = held_.find(&node);
  return here == held_.end() ? kMaxAmount : CopiesThatFit(input_.pod, node, here->second, totals_);
}

Verdict Holds::Check(const NodeInfo& node) const {
  // A node that is too full anyway is another filter's to refuse.
  if (Room(node) > 0 || CopiesThatFit(input_.pod, node, {}, totals_) == 0) return Verdict::Fits();
  return Verdict::Refused(kHeld);
}

Findings Holds::Explain(const NodeInfo& node) const {
  Findings findings;
  if (Check(node).fits()) return findings;
  for (const auto& [group, count] : held_.at(&node)) {
    const absl::Duration left = group->since + settings_.timeout - groups_.Now();
    findings.push_back(
        {std::string(kHeld),
         fmt::format("room for {} is held here for the group of pod {}, which has {} of {} pods; "
                     "the hold ends within {}",
                     count, group->largest_member->key.ToString(), group->placed, group->spec.size,
                     absl::FormatDuration(absl::Ceil(left, absl::Seconds(1)))),
         0.5, [this, holder = group] { return Remedies{DeleteMembers(*holder, groups_)}; }});
  }
  return findings;
}

}  // namespace berth::group
