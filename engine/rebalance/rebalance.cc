#include "engine/rebalance/rebalance.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <set>

#include "engine/offline/admission.h"
#include "engine/rebalance/goals.h"
#include "engine/replacement.h"
#include "kube/model/describe.h"

namespace berth::rebalance {
namespace {

// More are not worth reading as a fix.
constexpr size_t kMaxMovesInFix = 8;

// Places them as their schedulers are about to. Returns those that fit nowhere, by priority.
std::vector<PodPtr> PlacePending(const Request& request, const Profiles& profiles,
                                 ClusterState& cluster, Simulation& simulation) {
  const SchedulingUnit own = request.pod && request.pod->node_name.empty()
                                 ? UnitToExplain(request.pod, profiles.For(*request.pod), cluster)
                                 : SchedulingUnit();
  std::vector<PodPtr> waiting;
  cluster.ForEach<Pod>([&](const Pod& pod) {
    if (pod.node_name.empty() && !pod.finished && !pod.deleting && !own.Has(pod.uid))
      waiting.push_back(cluster.Get<Pod>(pod.key));
  });
  std::ranges::sort(waiting, {}, [](const PodPtr& pod) {
    return std::pair(-int64_t{pod->priority}, std::tie(pod->created, pod->key));
  });
  for (const PodPtr& pod : waiting) simulation.Enqueue(pod);
  simulation.Run(Simulation::Preempting::kNo);
  for (const PodPtr& pod : simulation.Placed())
    simulation.what_if().Edit<Pod>(pod->key, [](Pod& placed) { placed.unready = true; });
  std::erase_if(waiting,
                [&](const PodPtr& pod) { return cluster.FindPlacement(pod->uid) != nullptr; });
  return waiting;
}

// A later pass may move a pod again. It goes straight to its last node if that can be proved, in
// place of its first move or of its last.
void MergeRepeatedMoves(Mover& mover) {
  const std::vector<Move> all = mover.moves();
  absl::flat_hash_map<Symbol, std::pair<const Move*, const Move*>> ends;
  for (const Move& move : all)
    ends.try_emplace(move.pod->uid, &move, &move).first->second.second = &move;
  if (ends.size() == all.size()) return;
  for (const bool early : {true, false}) {
    std::vector<Move> merged;
    for (const Move& move : all) {
      const auto [first, last] = ends.at(move.pod->uid);
      if (&move == (early ? first : last) && first->from != last->to)
        merged.push_back({first->pod, first->from, last->to, first->reason});
    }
    mover.Undo(0);
    if (mover.Replay(merged)) return;
  }
  mover.Undo(0);
  mover.Replay(all);
}

std::string_view WhySkewed(const Spreads::OfWorkload& workload, Mover& mover) {
  const auto may_move = [&](const Symbol& uid) {
    return mover.movable().Allows(*mover.cluster().FindPlacement(uid)->pod);
  };
  if (mover.moves_left() == 0) return "--max-moves is reached";
  return std::ranges::any_of(workload.pods, may_move)
             ? "no node in an emptier domain can take a pod that may move"
             : "its pods may not move";
}

// Empty if room is what it waits for.
std::string WhyRoomWouldNotHelp(Pod& pod, const Profiles& profiles, const ClusterState& cluster) {
  if (const std::optional<Reason> rejection = Admit(pod, cluster))
    return fmt::format("It would not be admitted: {}.", rejection->message);
  if (!pod.gates.empty()) return fmt::format("It waits for the scheduling gate {}.", pod.gates[0]);
  if (!profiles.Knows(pod.scheduler_name))
    return fmt::format("Berth does not know its scheduler, {}.", pod.scheduler_name);
  return {};
}

// An autoscaler removes no node that a pod takes first.
void NoteTakers(std::span<const PodPtr> waiting, Mover& mover, MovePlan& plan) {
  constexpr size_t kMaxTried = 200;
  std::vector<const NodeInfo*> freed;
  freed.reserve(plan.freed_nodes.size());
  for (const Symbol& name : plan.freed_nodes)
    freed.push_back(mover.cluster().FindNode(name.view()));
  for (const PodPtr& pod : waiting.first(freed.empty() ? 0 : std::min(waiting.size(), kMaxTried))) {
    const Symbol node = Schedule(pod, mover.profiles().For(*pod), mover.cluster(),
                                 {.nodes = freed, .pick = PickFirst})
                            .node;
    if (node.empty()) continue;
    plan.notes.push_back(fmt::format("Pod {} is Pending, and would fit on {} once that is free.",
                                     pod->key.ToString(), node));
    return;
  }
}

void Pursue(const Request& request, std::span<const PodPtr> waiting, Mover& mover,
            const Progress& progress, MovePlan& plan) {
  ClusterState& cluster = mover.cluster();
  if (request.pod && !request.pod->node_name.empty()) {
    plan.notes.push_back(fmt::format("The pod is on node {} already.", request.pod->node_name));
  } else if (request.goal == Goal::kSpread) {
    EvenOut(mover, progress);
    for (const auto& [id, workload] : mover.spreads().all()) {
      if (const Distribution* level = workload.Skewed())
        plan.still_skewed.push_back(fmt::format("{}: {}; {}", id.ToString(), level->Describe(),
                                                WhySkewed(workload, mover)));
    }
  } else if (request.goal == Goal::kFreeNodes) {
    std::vector<const NodeInfo*> scope;
    for (const Symbol& name : request.nodes.value_or(std::vector<Symbol>()))
      scope.push_back(cluster.FindNode(name.view()));
    FreeNodes(mover, request.nodes ? NodeSpan(scope) : cluster.nodes(), progress);
    if (mover.moves().empty())
      plan.notes.push_back(
          fmt::format("No node's pods can all move to other nodes in use{}.",
                      mover.moves_left() < SIZE_MAX ? ", within --max-moves" : ""));
  } else {
    auto admitted = std::make_shared<Pod>(*request.pod);
    std::string why_not = WhyRoomWouldNotHelp(*admitted, mover.profiles(), cluster);
    Room room =
        why_not.empty() ? MakeRoom(mover, admitted, waiting) : Room{false, std::move(why_not)};
    plan.lacks_room = !room.made;
    if (!room.note.empty()) plan.notes.push_back(std::move(room.note));
  }
}

}  // namespace

MovePlan PlanMoves(OfflineCluster& offline, const Request& request, const Progress& progress) {
  ClusterState& cluster = offline.cluster();
  Simulation simulation(offline.profiles(), cluster, Quotas(cluster));
  const std::vector<PodPtr> waiting =
      PlacePending(request, offline.profiles(), cluster, simulation);
  Mover mover(offline, request.rules, request.max_moves);
  MovePlan plan;
  Pursue(request, waiting, mover, progress, plan);
  MergeRepeatedMoves(mover);
  plan.moves = mover.moves();
  plan.staying = mover.movable().Summary();

  std::set<Symbol> sources;
  absl::flat_hash_map<ObjectKey, size_t> replicas;
  for (Move& move : plan.moves) {
    sources.insert(move.from);
    const auto [entry, added] = replicas.try_emplace({move.pod->key.ns, move.pod->owner.name});
    if (added) entry->second = PodsOf(WorkloadId::Of(*move.pod), cluster).size();
    if (entry->second == 1) move.reason += "; the only replica, so it is down meanwhile";
  }
  if (request.goal != Goal::kRoomFor) {
    std::ranges::copy_if(sources, std::back_inserter(plan.freed_nodes), [&](const Symbol& node) {
      return !IsInUse(*cluster.FindNode(node.view()));
    });
  }
  NoteTakers(waiting, mover, plan);
  if (const size_t placed = simulation.Placed().size(); placed > 0) {
    plan.notes.push_back(fmt::format("The plan leaves room for {} that can be scheduled now.",
                                     Count(static_cast<int64_t>(placed), "Pending pod")));
  }
  return plan;
}

bool AnyPodIsBerths(const OfflineCluster& offline) {
  const ClusterView& cluster = offline.cluster();
  absl::flat_hash_set<ObjectKey> seen;
  return std::ranges::any_of(cluster.nodes(), [&](const NodeInfo* node) {
    return std::ranges::any_of(node->pods(), [&](const PodPtr& pod) {
      return ReplicatingKindOf(*pod) && seen.insert({pod->key.ns, pod->owner.name}).second &&
             offline.profiles().IsBerths(SchedulerOfReplacement(*pod, cluster));
    });
  });
}

void OfferMoves(OfflineCluster& offline, Explanation& explanation) {
  const PodPtr& pod = explanation.pod;
  const auto is_resolvable = [](const NodeReport& node) {
    return std::ranges::all_of(node.reasons, &Reason::resolvable);
  };
  if (explanation.schedulable() || explanation.rejected || explanation.preemption ||
      !pod->node_name.empty() || offline.cluster().Find<Pod>(pod->key) == nullptr ||
      offline.cluster().FindPlacement(pod->uid) != nullptr ||
      std::ranges::none_of(explanation.diagnosis.nodes, is_resolvable) || !AnyPodIsBerths(offline))
    return;
  const MovePlan plan =
      PlanMoves(offline, {.goal = Goal::kRoomFor, .pod = pod, .max_moves = kMaxMovesInFix});
  if (plan.moves.empty()) return;

  Fix fix{.nodes = 1};
  for (const Move& move : plan.moves) {
    fix.steps.push_back(
        fmt::format("move pod {} off node {} to {}", move.pod->key.ToString(), move.from, move.to));
  }
  fix.steps.back() +=
      fmt::format(", which `berth rebalance --goal room-for={} --apply` does", pod->key.ToString());
  std::vector<Fix>& fixes = explanation.fixes;
  // It takes the place of the same advice without a way to carry it out.
  const auto only_moves = [](const Fix& each) {
    return std::ranges::all_of(each.steps,
                               [](auto& step) { return step.starts_with("move pod "); });
  };
  if (const auto same = std::ranges::find_if(fixes, only_moves); same != fixes.end()) {
    *same = std::move(fix);
  } else {
    fixes.insert(std::ranges::find(fixes, true, &Fix::gives_up), std::move(fix));
  }
}

}  // namespace berth::rebalance
