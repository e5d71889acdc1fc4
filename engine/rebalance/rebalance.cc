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

void Pursue(const Request& request, std::span<const PodPtr> waiting, Mover& mover,
            const Progress& progress, MovePlan& plan) {
  ClusterState& cluster = mover.cluster();
  if (request.pod && !request.pod->node_name.empty()) {
    plan.notes.push_back(fmt::format("The pod is on node {} already.", request.pod->node_name));
  } else if (request.goal == Goal::kSpread) {
    EvenOut(mover, progress);
    for (const auto& [id, workload] : mover.spreads().all()) {
      if (const Distribution* level = workload.Skewed())
        plan.still_skewed.push_back(fmt::format("{}: {}", id.ToString(), level->Describe()));
    }
  } else if (request.goal == Goal::kFreeNodes) {
    std::vector<const NodeInfo*> scope;
    for (const Symbol& name : request.nodes.value_or(std::vector<Symbol>()))
      scope.push_back(cluster.FindNode(name.view()));
    FreeNodes(mover, request.nodes ? NodeSpan(scope) : cluster.nodes(), progress);
  } else {
    auto admitted = std::make_shared<Pod>(*request.pod);
    const std::optional<Reason> rejection = Admit(*admitted, cluster);
    Room room = rejection
                    ? Room{false, fmt::format("It would not be admitted: {}.", rejection->message)}
                    : MakeRoom(mover, admitted, waiting);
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
