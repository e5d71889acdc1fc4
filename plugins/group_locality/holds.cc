#include "plugins/group_locality/holds.h"

#include <algorithm>
#include <tuple>

#include "plugins/group_locality/network.h"

namespace berth::group {
namespace {

constexpr double kRounding = 1e-9;
constexpr std::string_view kHeld = "the room is held for another group";

Remedy DeleteMembers(const Group& group) {
  std::vector<Symbol> uids;
  for (const auto& [node, count] : group.members) {
    for (const PodPtr& pod : node->pods()) {
      if (HasWish(*pod) && WishOf(*pod).value_or(Wish{}).group == group.wish.group)
        uids.push_back(pod->uid);
    }
  }
  return {fmt::format("wait for the hold to end, or delete the group of pod {}",
                      group.shape->key.ToString()),
          Effort::kChangeCluster, [uids](Pod&, Rehearsal& rehearsal) {
            for (const Symbol& uid : uids) rehearsal.Evict(uid);
          }};
}

// Whether the nodes, if they were empty, would have the resources for `count` copies of the pod.
bool CouldEverTake(NodeSpan nodes, const Pod& pod, int64_t count, const Inventory& inventory) {
  for (const NodeInfo* node : nodes) {
    int64_t copies = count;
    pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
      if (inventory.Offers(resource))
        copies = std::min(copies, node->Allocatable(resource) / amount);
    });
    count -= copies;
  }
  return count == 0;
}

}  // namespace

Remedy Unconfine() {
  return EditPod(fmt::format("remove the annotation {}", kWithinKey), Effort::kGiveUp,
                 [](Pod& pod) { pod.annotations.Erase(kWithinKey); });
}

Holds::Holds(const CycleInput& input, const Terms& terms)
    : input_(input),
      terms_(terms),
      roster_(input.cluster.Track<Roster>()),
      inventory_(input.cluster.Track<Inventory>()) {}

absl::StatusOr<Holds> Holds::Against(const CycleInput& input, const Wish& wish,
                                     const Terms& terms) {
  Holds holds(input, terms);
  Kept all;
  for (const Claim& claim : holds.Apportion(wish)) {
    // The pod could evict these members, so holding room for them would only cost an eviction.
    if (claim.group->shape->priority < input.pod.priority) break;
    int64_t against_pod = wish.within.empty() ? claim.from_all : claim.from_groups;
    if (claim.group->wish.group == wish.group && wish.sized) against_pod = 0;
    RETURN_IF_ERROR(holds.LayOut(claim, against_pod, all));
  }
  return holds;
}

std::vector<Holds::Claim> Holds::Apportion(const Wish& wish) {
  std::vector<Claim> claims;
  absl::flat_hash_map<Symbol, double> used;  // By namespace.
  for (const Group* group : roster_.short_hard()) {
    const int64_t missing = roster_.Missing(*group);
    const absl::Duration age = roster_.Now() - group->since;
    const bool live = group->placed > 0 && age < terms_.timeout;
    const bool unused =
        (group->real || group->placed > 0) && !group->was_whole && age < terms_.memory();
    if (missing == 0 || (!live && !unused)) continue;
    const ObjectKey& key = group->wish.group;
    const double share = static_cast<double>(missing) * inventory_.ShareOf(*group->shape);
    if (key.ns == input_.pod.key.ns && key != wish.group) namespace_share_ += share;
    if (live) {
      claims.push_back({group, missing, missing});
    } else {
      used[key.ns] += share;
    }
  }
  // The order in which they began, so that each finds the room that it was admitted to.
  std::ranges::sort(claims, {}, [](const Claim& c) {
    return std::tuple(-int64_t{c.group->shape->priority}, absl::ToUnixSeconds(c.group->since),
                      c.group->turn);
  });
  for (Claim& claim : claims) {
    double& spent = used[claim.group->wish.group.ns];
    const double each = std::max(inventory_.ShareOf(*claim.group->shape), kRounding);
    const double allowed = std::max(terms_.most_held - spent, 0.0) / each + kRounding;
    claim.from_all = std::min(claim.from_all, static_cast<int64_t>(allowed));
    // Two large groups would deadlock if each could start in what the cap denies the other.
    if (spent > 0) claim.from_groups = claim.from_all;
    spent += static_cast<double>(claim.from_groups) * each;
  }
  return claims;
}

absl::Status Holds::LayOut(const Claim& claim, int64_t against_pod, Kept& all) {
  const Group& group = *claim.group;
  const Network network(input_.cluster, terms_.levels, group.wish.within);
  const std::optional<DomainId> home = network.HomeOf(roster_.Confined(group.wish.group));
  if (!home) return absl::OkStatus();
  const std::vector<const NodeInfo*> nodes = network.NodesIn(*home);
  ASSIGN_OR_RETURN(const std::vector<int64_t> rooms,
                   terms_.room.Count({*group.shape, input_.cluster, input_.evicted}, nodes, all));
  // Room beyond the cap is kept so that a group can finish, which this one may never do.
  int64_t left = CouldEverTake(nodes, *group.shape, roster_.Missing(group), inventory_)
                     ? claim.from_groups
                     : claim.from_all;
  for (size_t i = 0; i < nodes.size() && left > 0; ++i) {
    const int64_t count = std::min(rooms[i], left);
    if (count == 0) continue;
    all[nodes[i]].push_back({&group, count});
    if (against_pod > 0) kept_[nodes[i]].push_back({&group, std::min(count, against_pod)});
    left -= count;
    against_pod -= count;
  }
  return absl::OkStatus();
}

bool Holds::Admit(double share) const {
  return share == 0 || namespace_share_ == 0 ||
         namespace_share_ + share <= terms_.most_held + kRounding;
}

int64_t Holds::Room(const NodeInfo& node) const {
  const auto here = kept_.find(&node);
  return here == kept_.end() ? kMaxAmount
                             : CopiesBeside(input_.pod, node, here->second, inventory_);
}

Verdict Holds::Check(const NodeInfo& node) const {
  // A node that is too full anyway is another filter's to refuse.
  if (Room(node) > 0 || CopiesBeside(input_.pod, node, {}, inventory_) == 0) return Verdict::Fits();
  return Verdict::Refused(kHeld);
}

Findings Holds::Explain(const NodeInfo& node) const {
  Findings findings;
  if (Check(node).fits()) return findings;
  for (const auto& [group, count] : kept_.at(&node)) {
    const absl::Duration left = group->since + terms_.timeout - roster_.Now();
    findings.push_back(
        {std::string(kHeld),
         fmt::format("room for {} is held here for the group of pod {}, which has {} of {} pods; "
                     "the hold ends within {}",
                     count, group->shape->key.ToString(), group->placed, group->wish.size,
                     absl::FormatDuration(absl::Ceil(left, absl::Seconds(1)))),
         0.5, [holder = group] { return Remedies{DeleteMembers(*holder)}; }});
  }
  return findings;
}

}  // namespace berth::group
