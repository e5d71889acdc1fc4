#include "engine/plan.h"

#include <algorithm>

#include "engine/nominated_pods.h"
#include "kube/model/describe.h"

namespace berth {
namespace {

using Domain = std::vector<const NodeInfo*>;
using UnitMember = SchedulingUnit::Member;

// Of those that have the resources. Each try holds up all other scheduling.
constexpr size_t kMaxDomainsTried = 256;

bool StaysInDomain(const UnitMember& member, const SchedulingUnit& unit) {
  return member.confined || unit.within.empty();
}

// The largest member that stays in the domain.
const Pod& AnchorOf(const SchedulingUnit& unit) {
  return *std::ranges::find_if(unit.members, [&](auto& m) { return StaysInDomain(m, unit); })->pod;
}

// By the best node that each has for the anchor.
void SortDomains(const SchedulingUnit& unit, const Profile& profile, const ClusterView& cluster,
                 const PlanOptions& options, std::vector<Domain>& domains) {
  const Pod& anchor = AnchorOf(unit);
  Cycle cycle = Cycle::Prepare(
      profile, {.pod = anchor, .cluster = cluster, .evicted = options.evicted, .whole_group = true},
      RemoteResultsFor(anchor, unit, options));
  Domain nodes;
  for (const Domain& domain : domains) nodes.insert(nodes.end(), domain.begin(), domain.end());
  cycle.FilterInPlace(nodes);
  // With affinity, it may pass once another member is placed.
  if (nodes.empty() && anchor.pod_affinity.empty()) domains.clear();
  const std::vector<int64_t> scores =
      cycle.Score(nodes).value_or(std::vector<int64_t>(nodes.size()));
  std::vector<int64_t> by_index(cluster.node_slots(), -1);
  for (size_t i = 0; i < nodes.size(); ++i) by_index[nodes[i]->index()] = scores[i];

  std::vector<std::pair<std::tuple<bool, int64_t, Symbol>, Domain>> ranked;
  for (Domain& domain : domains) {
    const auto rank = [&](const NodeInfo* node) {
      return std::pair(-by_index[node->index()], node->name().view());
    };
    const NodeInfo* best = std::ranges::min(domain, {}, rank);
    const bool avoided = std::ranges::any_of(domain, [&](const NodeInfo* node) {
      return std::ranges::count(options.avoid, node->name()) > 0;
    });
    ranked.emplace_back(std::tuple(avoided, rank(best).first, best->name()), std::move(domain));
  }
  std::ranges::sort(ranked, {}, [](const auto& entry) -> const auto& { return entry.first; });
  for (size_t i = 0; i < ranked.size(); ++i) domains[i] = std::move(ranked[i].second);
}

Plan PlanAlone(const SchedulingUnit& unit, const Profile& profile, ClusterState& cluster,
               const PlanOptions& options) {
  ScheduleTrace trace;
  Decision decision = Schedule(unit.pod, profile, cluster,
                               {.nodes = options.changed_nodes,
                                .remote_results = options.remote_results,
                                .evicted = options.evicted,
                                .avoid = options.avoid,
                                .record = options.record},
                               &trace);
  if (!decision.node.empty()) return {.decisions = {std::move(decision)}};
  return {.unplaced = unit.pod, .refusals_are_local = trace.cycle.RefusalsAreLocal()};
}

// If a small member is left over, it may be the more particular, and gets the first pick.
Plan PlaceInEitherOrder(NodeSpan domain, const SchedulingUnit& unit, const Profile& profile,
                        ClusterState& cluster, const PlanOptions& options) {
  Plan plan = PlaceIn(domain, cluster.nodes(), unit, profile, cluster, options);
  if (plan.ok() || plan.unplaced->spec() == unit.members[0].pod->spec()) return plan;
  SchedulingUnit reordered = unit;
  const auto left_over = std::ranges::find(reordered.members, plan.unplaced, &UnitMember::pod);
  std::ranges::rotate(reordered.members, left_over);
  Plan second = PlaceIn(domain, cluster.nodes(), reordered, profile, cluster, options);
  return second.ok() ? second : plan;
}

}  // namespace

Symbol Plan::NodeOf(const Symbol& uid) const {
  const auto found =
      std::ranges::find(decisions, uid, [](const Decision& d) { return d.pod->uid; });
  return found != decisions.end() ? found->node : Symbol();
}

const RemoteResults* RemoteResultsFor(const Pod& member, const SchedulingUnit& unit,
                                      const PlanOptions& options) {
  static const RemoteResults kNone;
  return options.remote_results == nullptr || member.request == unit.pod->request
             ? options.remote_results
             : &kNone;
}

void AddNominatedPods(const SchedulingUnit& unit, WhatIf& what_if) {
  const NominatedPods nominated(*unit.pod, what_if.cluster());
  for (const auto& [node, pods] : nominated.by_node()) {
    for (const PodPtr& nominee : pods) {
      if (!unit.Has(nominee->uid) && what_if.cluster().FindPlacement(nominee->uid) == nullptr)
        what_if.AddPod(nominee, node->name());
    }
  }
}

std::vector<Domain> DomainsFor(const SchedulingUnit& unit, const Profile& profile,
                               NodeSpan touching, const ClusterView& cluster) {
  if (unit.within.empty() || profile.group_plugin == nullptr)
    return {Domain(cluster.nodes().begin(), cluster.nodes().end())};
  return profile.group_plugin->Domains(unit.within, touching, cluster);
}

int64_t DropSmallDomains(const SchedulingUnit& unit, const ClusterView& cluster,
                         std::vector<Domain>& domains,
                         const std::function<bool(const Pod&)>& leaves) {
  const Resources& request = AnchorOf(unit).request.total;
  const int64_t need = std::ranges::count_if(unit.members, [&](const UnitMember& member) {
    return StaysInDomain(member, unit) && member.pod->request.total == request;
  });
  std::vector<std::pair<Symbol, int64_t>> amounts;
  request.ForEach([&](const Symbol& resource, int64_t amount) {
    // kube-scheduler may have been told to ignore one that no node has.
    if (cluster.Offers(resource)) amounts.emplace_back(resource, amount);
  });
  int64_t most = 0;
  std::erase_if(domains, [&](const Domain& domain) {
    int64_t room = 0;
    for (size_t i = 0; i < domain.size() && room < need; ++i) {
      int64_t copies = need;
      Resources left;
      for (const PodPtr& pod : leaves ? domain[i]->pods() : std::span<const PodPtr>()) {
        if (leaves(*pod)) left.Add(pod->request.total);
      }
      for (const auto& [resource, amount] : amounts) {
        if (dra::Serves(*domain[i], resource, cluster)) continue;
        copies =
            std::clamp<int64_t>((domain[i]->Free(resource) + left[resource]) / amount, 0, copies);
      }
      room += copies;
    }
    most = std::max(most, room);
    return room < need;
  });
  return most;
}

Plan PlaceIn(NodeSpan domain, NodeSpan elsewhere, const SchedulingUnit& unit,
             const Profile& profile, ClusterState& cluster, const PlanOptions& options) {
  Plan plan;
  WhatIf what_if(cluster);
  std::vector<PlacedPod> evicted(options.evicted.begin(), options.evicted.end());
  const auto place = [&](const UnitMember& member) {
    ScheduleOptions how{.nodes = StaysInDomain(member, unit) ? domain : elsewhere,
                        .remote_results = RemoteResultsFor(*member.pod, unit, options),
                        .evicted = evicted,
                        .whole_group = unit.is_group(),
                        .avoid = options.avoid,
                        .tie_seed = options.tie_seed,
                        .record = options.record,
                        .pick = options.score ? NodePicker() : PickFirst};
    Decision decision = Schedule(member.pod, profile, cluster, how);
    if (decision.node.empty() && options.make_room) {
      const size_t left = unit.members.size() - plan.decisions.size();
      for (const PlacedPod& victim : options.make_room(*member.pod, *how.nodes, evicted, left)) {
        what_if.RemovePod(victim.pod->uid);
        evicted.push_back(victim);
        plan.victims.push_back(victim);
      }
      how.evicted = evicted;
      decision = Schedule(member.pod, profile, cluster, how);
    }
    if (decision.node.empty()) return false;
    Commit(decision, what_if);
    plan.decisions.push_back(std::move(decision));
    return true;
  };
  // A member may pass only after another, as with affinity.
  std::vector<const UnitMember*> left;
  left.reserve(unit.members.size());
  for (const UnitMember& member : unit.members) left.push_back(&member);
  for (size_t before = 0; !left.empty() && std::exchange(before, left.size()) != left.size();) {
    const Pod* refused = nullptr;
    std::erase_if(left, [&](const UnitMember* member) {
      if (refused != nullptr && member->pod->spec() == refused->spec()) return false;
      refused = place(*member) ? nullptr : member->pod.get();
      return refused == nullptr;
    });
  }
  if (!left.empty()) plan.unplaced = left.front()->pod;
  return plan;
}

Plan PlanUnit(const SchedulingUnit& unit, const Profile& profile, ClusterState& cluster,
              const PlanOptions& options) {
  Plan nearest{.unplaced = unit.members[0].pod};
  if (unit.absent > 0) return nearest;
  std::vector<Domain> domains;
  if (unit.is_group()) {
    domains = DomainsFor(unit, profile, options.changed_nodes.value_or(cluster.nodes()), cluster);
    nearest.room = DropSmallDomains(unit, cluster, domains);
    nearest.refusals_are_local = domains.empty();
    if (domains.empty()) return nearest;
  }
  WhatIf what_if(cluster);
  AddNominatedPods(unit, what_if);
  if (!unit.is_group()) return PlanAlone(unit, profile, cluster, options);

  nearest.room = 0;
  if (domains.size() > 1) SortDomains(unit, profile, cluster, options, domains);
  domains.resize(std::min(domains.size(), kMaxDomainsTried));
  for (const Domain& domain : domains) {
    Plan plan = PlaceInEitherOrder(domain, unit, profile, cluster, options);
    if (plan.ok()) return plan;
    if (std::ssize(plan.decisions) > nearest.room)
      nearest = {.unplaced = plan.unplaced, .room = std::ssize(plan.decisions)};
  }
  return nearest;
}

Finding WhyUnplaced(const SchedulingUnit& unit, const Plan& plan) {
  if (unit.absent > 0) {
    const std::string cause = "the rest of its group is not ready to be scheduled";
    return {cause, fmt::format("{}: of {}, {} missing or gated", cause, Count(unit.size, "pod"),
                               unit.absent)};
  }
  const std::string where = unit.within.empty() ? "" : fmt::format(" in one {}", unit.within);
  const std::string cause = fmt::format("there is no room for the whole group{}", where);
  return {cause, fmt::format("{}: {} of its {} would have a place{}", cause, plan.room,
                             Count(std::ssize(unit.members), "pod"),
                             plan.unplaced->request == unit.pod->request
                                 ? ""
                                 : ", but not " + plan.unplaced->key.ToString())};
}

}  // namespace berth
