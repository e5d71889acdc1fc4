#include "engine/victims.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <numeric>

#include "engine/cycle_what_if.h"
#include "engine/priorities.h"
#include "plugins/api/group_members.h"

namespace berth {
namespace {

// The search stops at so many nodes that would do for a member, as kube-scheduler's does, and at so
// many domains. It starts with those that have the most room.
constexpr size_t kEnoughNodes = 100;
constexpr size_t kEnoughDomains = 8;

// The placed members of the pod's group, other than the pod, if they are of no use without it.
std::vector<PlacedPod> RestOfGroup(const Pod& pod, const ClusterView& cluster) {
  std::vector<PlacedPod> rest;
  if (pod.deleting || !group::HasPodGroupSpec(pod)) return rest;
  const absl::StatusOr<group::PodGroupSpec> spec = group::PodGroupSpecOf(pod, cluster);
  if (!spec.ok() || !spec->indivisible) return rest;
  for (const group::Member& member : cluster.Track<group::GroupMembers>().OthersOf(pod, *spec)) {
    if (const PlacedPod* placed = cluster.FindPlacement(member.pod->uid)) rest.push_back(*placed);
  }
  return rest;
}

// A pod, or a group that goes as one.
struct Victim {
  std::vector<PlacedPod> pods;  // In name order.
  bool going = false;
  bool budgeted = false;
  int32_t priority = std::numeric_limits<int32_t>::min();
  size_t nodes = 0;
};
using Victims = std::vector<const Victim*>;

// The order in which victims are reprieved. Among equals the small stay, so that few pods go.
void SortForReprieve(Victims& victims, const ClusterView& cluster) {
  std::ranges::sort(victims, {}, [&](const Victim* victim) {
    const Pod& first = *victim->pods.front().pod;
    return std::tuple(victim->going, -int64_t{victim->priority}, !victim->budgeted,
                      -std::ssize(victim->pods), group::RequestSize(first, cluster),
                      first.started_at, first.key);
  });
}

// Lower is better: the highest priority, the pods, and then how long the youngest has run. A group
// that frees nodes for several of the `left` members shares its cost among them.
auto CostOf(const Victims& victims, size_t left) {
  int64_t priority = std::numeric_limits<int64_t>::min();
  double pods = 0;
  absl::Time oldest = absl::InfiniteFuture();
  for (const Victim* victim : victims) {
    if (victim->going) continue;
    priority = std::max<int64_t>(priority, victim->priority);
    pods += static_cast<double>(victim->pods.size()) /
            static_cast<double>(std::min(left, victim->nodes));
    oldest = std::min(oldest, victim->pods.front().pod->started_at);
  }
  return std::tuple(priority, pods, victims.size(),
                    -absl::ToUnixSeconds(std::max(oldest, absl::UnixEpoch())));
}

// From 0 for a node that has the resources, to 1 for one that has none free of some resource.
double ShortfallOf(const Pod& pod, const NodeInfo& node) {
  double shortfall = 0;
  pod.request.total.ForEach([&](const Symbol& resource, int64_t amount) {
    const int64_t free = std::clamp<int64_t>(node.Free(resource), 0, amount);
    shortfall = std::max(shortfall, 1 - static_cast<double>(free) / static_cast<double>(amount));
  });
  return shortfall;
}

class VictimFinder {
 public:
  VictimFinder(const SchedulingUnit& unit, const Profile& profile, ClusterState& cluster,
               const VictimRules& rules, PlanOptions options)
      : unit_(unit),
        profile_(profile),
        cluster_(cluster),
        rules_(rules),
        options_(std::move(options)) {}

  Plan Find() {
    Plan best{.unplaced = unit_.pod};
    Victims best_victims;
    size_t found = 0;
    for (const std::vector<const NodeInfo*>& domain : RoomiestDomains()) {
      Plan plan = PlanIn(domain);
      if (!plan.ok()) continue;
      if (!best.ok() || CostOf(chosen_, 1) < CostOf(best_victims, 1)) {
        best = std::move(plan);
        best_victims = chosen_;
      }
      if (++found == kEnoughDomains) break;
    }
    return best;
  }

 private:
  struct KnownNode {
    Resources requested;  // When it was searched.
    Victims victims;      // None if none would help.
  };

  std::vector<std::vector<const NodeInfo*>> RoomiestDomains() const {
    std::multimap<double, std::vector<const NodeInfo*>> ranked;
    std::vector<const NodeInfo*> nodes(cluster_.nodes().begin(), cluster_.nodes().end());
    std::ranges::sort(nodes, {}, &NodeInfo::name);  // So that a dump gives the same answer.
    std::vector<std::vector<const NodeInfo*>> domains =
        DomainsFor(unit_, profile_, nodes, cluster_);
    DropSmallDomains(unit_, cluster_, domains,
                     [&](const Pod& pod) { return IsGoing(pod) || rules_.may_go(pod); });
    for (auto& domain : domains) {
      std::vector<double> shortfalls(domain.size());
      std::ranges::transform(domain, shortfalls.begin(), [&](const NodeInfo* node) {
        return ShortfallOf(*unit_.members[0].pod, *node);
      });
      std::ranges::sort(shortfalls);
      shortfalls.resize(unit_.members.size(), 1);
      ranked.emplace(std::reduce(shortfalls.begin(), shortfalls.end()), std::move(domain));
    }
    domains.clear();
    for (auto& [shortfall, domain] : ranked) domains.push_back(std::move(domain));
    return domains;
  }

  Plan PlanIn(NodeSpan domain) {
    chosen_.clear();
    searched_for_ = nullptr;
    PlanOptions options = options_;
    options.make_room = std::bind_front(&VictimFinder::MakeRoom, this);
    Plan plan = PlaceIn(domain, cluster_.nodes(), unit_, profile_, cluster_, options);
    if (plan.ok() && unit_.is_group()) Reprieve(domain, plan);
    return plan;
  }

  std::vector<PlacedPod> MakeRoom(const Pod& member, NodeSpan nodes,
                                  std::span<const PlacedPod> evicted, size_t left) {
    if (searched_for_ == nullptr || searched_for_->spec() != member.spec()) known_.clear();
    searched_for_ = &member;
    Cycle cycle = Cycle::Prepare(
        profile_,
        {.pod = member, .cluster = cluster_, .evicted = evicted, .whole_group = unit_.is_group()},
        RemoteResultsFor(member, unit_, options_));
    std::vector<std::tuple<double, std::string_view, const NodeInfo*>> candidates;
    for (const auto& [node, by, verdict] : cycle.Filter(nodes).refused) {
      if (verdict.resolvable)
        candidates.emplace_back(ShortfallOf(member, *node), node->name().view(), node);
    }
    std::ranges::sort(candidates);
    Victims best;
    size_t found = 0;
    for (const auto& [shortfall, name, node] : candidates) {
      const auto [known, added] = known_.try_emplace(node);
      if (added || known->second.requested != node->requested() || AnyChosen(known->second.victims))
        known->second = {node->requested(), VictimsOn(*node, cycle)};
      const Victims& victims = known->second.victims;
      if (victims.empty() || !BudgetsAllow(victims)) continue;
      if (best.empty() || CostOf(victims, left) < CostOf(best, left)) best = victims;
      if (++found == kEnoughNodes) break;
    }
    chosen_.insert(chosen_.end(), best.begin(), best.end());
    return PodsOf(best);
  }

  // Removes all that may go, and then puts back each that the pod can do with.
  Victims VictimsOn(const NodeInfo& node, Cycle& cycle) {
    Victims all;
    for (const PodPtr& pod : node.pods()) {
      const Victim* victim = VictimWith({pod, &node});
      if (victim != nullptr && std::ranges::count(all, victim) == 0) all.push_back(victim);
    }
    if (all.empty()) return {};
    const NodeInfo* const one = &node;
    const auto fits = [&] { return cycle.Filter({&one, 1}).refused.empty(); };
    CycleWhatIf what_if(cycle, cluster_);
    for (const PlacedPod& placed : PodsOf(all)) what_if.RemovePod(placed.pod->uid);
    if (!fits()) return {};
    SortForReprieve(all, cluster_);
    std::erase_if(all, [&](const Victim* victim) {
      for (const auto& [pod, on] : victim->pods) what_if.AddPod(pod, *on);
      if (fits()) return true;
      for (const auto& [pod, on] : victim->pods) what_if.RemovePod(pod->uid);
      return false;
    });
    return all;
  }

  // A later member's victims may have made an earlier one's needless.
  void Reprieve(NodeSpan domain, Plan& plan) {
    absl::flat_hash_set<const NodeInfo*> involved;
    for (const Decision& decision : plan.decisions)
      involved.insert(cluster_.FindNode(decision.node.view()));
    for (const PlacedPod& victim : plan.victims) involved.insert(victim.node);
    const auto involved_of = [&](NodeSpan nodes) {
      std::vector<const NodeInfo*> kept;
      std::ranges::copy_if(nodes, std::back_inserter(kept),
                           [&](auto* node) { return involved.contains(node); });
      std::ranges::sort(kept, {}, &NodeInfo::name);
      return kept;
    };
    const std::vector<const NodeInfo*> inside = involved_of(domain);
    const std::vector<const NodeInfo*> anywhere = involved_of(cluster_.nodes());
    SortForReprieve(chosen_, cluster_);
    for (const Victim* spared : Victims(chosen_)) {
      Victims rest = chosen_;
      std::erase(rest, spared);
      std::vector<PlacedPod> evicted = PodsOf(rest);
      WhatIf what_if(cluster_);
      for (const PlacedPod& victim : evicted) what_if.RemovePod(victim.pod->uid);
      evicted.insert(evicted.end(), options_.evicted.begin(), options_.evicted.end());
      Plan without =
          PlaceIn(inside, anywhere, unit_, profile_, cluster_,
                  {.remote_results = options_.remote_results, .evicted = evicted, .score = false});
      if (!without.ok()) continue;
      chosen_ = std::move(rest);
      plan = {.decisions = std::move(without.decisions), .victims = PodsOf(chosen_)};
    }
  }

  // Null if the pod must stay.
  const Victim* VictimWith(const PlacedPod& placed) {
    const Pod& pod = *placed.pod;
    if (const auto known = by_uid_.find(pod.uid); known != by_uid_.end()) return known->second;
    if (pod.node_name.empty()) return nullptr;  // It is only booked.
    Victim victim{.pods = {placed}, .going = IsGoing(pod)};
    if (!victim.going && !rules_.may_go(pod)) return nullptr;
    if (!victim.going && rules_.whole_groups)
      std::ranges::move(RestOfGroup(pod, cluster_), std::back_inserter(victim.pods));
    std::ranges::sort(victim.pods, {}, [](const PlacedPod& each) { return each.pod->key; });
    absl::flat_hash_set<const NodeInfo*> nodes;
    bool may_go = true;
    for (const auto& [member, node] : victim.pods) {
      // The API server evicts no pod that two budgets cover.
      const size_t budgets =
          rules_.budgets != nullptr ? rules_.budgets->Covering(*member).size() : 0;
      may_go &=
          victim.going || (!member->node_name.empty() && rules_.may_go(*member) && budgets < 2);
      victim.budgeted |= budgets > 0;
      if (rules_.by_priority) victim.priority = std::max(victim.priority, member->priority);
      nodes.insert(node);
    }
    victim.nodes = nodes.size();
    const Victim* kept = &victims_.emplace_back(std::move(victim));
    may_go = may_go && BudgetsAllowAlone({kept});
    for (const PlacedPod& member : kept->pods) by_uid_[member.pod->uid] = may_go ? kept : nullptr;
    return may_go ? kept : nullptr;
  }

  bool IsGoing(const Pod& pod) const {
    return pod.deleting || (rules_.is_going && rules_.is_going(pod));
  }

  bool AnyChosen(const Victims& victims) const {
    return std::ranges::find_first_of(victims, chosen_) != victims.end();
  }

  bool BudgetsAllow(Victims victims) const {
    victims.insert(victims.end(), chosen_.begin(), chosen_.end());
    return BudgetsAllowAlone(victims);
  }

  bool BudgetsAllowAlone(const Victims& victims) const {
    absl::flat_hash_map<const DisruptionBudget*, int64_t> spent;
    for (const Victim* victim : victims) {
      if (victim->going || !victim->budgeted) continue;
      for (const PlacedPod& member : victim->pods) {
        for (const DisruptionBudget* budget : rules_.budgets->Covering(*member.pod)) {
          if (++spent[budget] > rules_.budgets->Allowed(*budget)) return false;
        }
      }
    }
    return true;
  }

  static std::vector<PlacedPod> PodsOf(const Victims& victims) {
    std::vector<PlacedPod> pods;
    for (const Victim* victim : victims)
      pods.insert(pods.end(), victim->pods.begin(), victim->pods.end());
    return pods;
  }

  const SchedulingUnit& unit_;
  const Profile& profile_;
  ClusterState& cluster_;
  const VictimRules& rules_;
  const PlanOptions options_;

  std::deque<Victim> victims_;
  absl::flat_hash_map<Symbol, const Victim*> by_uid_;
  // These three are of the domain that is being tried.
  Victims chosen_;
  const Pod* searched_for_ = nullptr;
  absl::flat_hash_map<const NodeInfo*, KnownNode> known_;
};

}  // namespace

bool MayEvictFor(const SchedulingUnit& unit, const Profile& profile, const ClusterView& cluster) {
  return profile.evicts && profile.preempts && unit.absent == 0 &&
         std::ranges::all_of(unit.members,
                             [](const auto& member) { return member.pod->preempts; }) &&
         cluster.Track<Priorities>().AnyBelow(unit.priority());
}

VictimRules RulesOfPreemption(const SchedulingUnit& unit, const Budgets& budgets) {
  return {.may_go =
              [priority = unit.priority()](const Pod& pod) {
                return pod.priority < priority && !pod.BelongsToNode() &&
                       pod.AsksNotToBeDisrupted().empty();
              },
          .budgets = &budgets};
}

Plan PlanWithVictims(const SchedulingUnit& unit, const Profile& profile, ClusterState& cluster,
                     const VictimRules& rules, const PlanOptions& options) {
  WhatIf what_if(cluster);
  AddNominatedPods(unit, what_if);
  return VictimFinder(unit, profile, cluster, rules, options).Find();
}

bool SplitsGroup(std::span<const PodPtr> victims, const ClusterView& cluster) {
  return std::ranges::any_of(victims, [&](const PodPtr& victim) {
    return std::ranges::any_of(RestOfGroup(*victim, cluster), [&](const PlacedPod& other) {
      return std::ranges::count(victims, other.pod->uid, &Pod::uid) == 0;
    });
  });
}

}  // namespace berth
