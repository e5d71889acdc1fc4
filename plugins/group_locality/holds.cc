#include "plugins/group_locality/holds.h"

namespace berth::group {
namespace {

constexpr double kRounding = 1e-9;
constexpr std::string_view kHeld = "the room is held for another group";

Remedy DeleteMembers(const Group& group, const PodGroupTracker& groups,
                     const ClusterView& cluster) {
  std::vector<Symbol> uids;
  for (const auto& [node, count] : groups.SizedMembers(group.spec.group)) {
    for (const PodPtr& pod : node->pods()) {
      if (HasPodGroupSpec(*pod) &&
          PodGroupSpecOf(*pod, cluster).value_or(PodGroupSpec{}).group == group.spec.group)
        uids.push_back(pod->uid);
    }
  }
  return {fmt::format("wait for the hold to end, or delete the group of pod {}",
                      group.largest_member->key.ToString()),
          Effort::kChangeCluster, [uids](Pod&, WhatIf& what_if) {
            for (const Symbol& uid : uids) what_if.Evict(uid);
          }};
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
  BERTH_ASSIGN_OR_RETURN(holds.room_, HeldRoom::Against(input, spec, settings));
  return holds;
}

bool Holds::IsWithinCap(double share) const {
  return share == 0 || namespace_share() == 0 ||
         namespace_share() + share <= settings_.max_held_share + kRounding;
}

int64_t Holds::Room(const NodeInfo& node) const {
  const auto here = held().find(&node);
  return here == held().end() ? kMaxAmount : CopiesThatFit(input_.pod, node, here->second, totals_);
}

Verdict Holds::Check(const NodeInfo& node) const {
  // A node that is too full anyway is another filter's to refuse.
  if (Room(node) > 0 || CopiesThatFit(input_.pod, node, {}, totals_) == 0) return Verdict::Fits();
  return Verdict::Refused(kHeld);
}

Findings Holds::Explain(const NodeInfo& node) const {
  Findings findings;
  if (Check(node).fits()) return findings;
  for (const auto& [group, count] : held().at(&node)) {
    const absl::Duration left = group->since + settings_.timeout - groups_.Now();
    findings.push_back(
        {std::string(kHeld),
         fmt::format("room for {} is held here for the group of pod {}, which has {} of {} pods; "
                     "the hold ends within {}",
                     count, group->largest_member->key.ToString(), group->placed, group->spec.size,
                     absl::FormatDuration(absl::Ceil(left, absl::Seconds(1)))),
         0.5, [this, holder = group] {
           return Remedies{DeleteMembers(*holder, groups_, input_.cluster)};
         }});
  }
  return findings;
}

}  // namespace berth::group
