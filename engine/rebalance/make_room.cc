#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "engine/offline/diagnosis.h"
#include "engine/rebalance/goals.h"
#include "engine/victims.h"
#include "kube/model/describe.h"

namespace berth::rebalance {
namespace {

// Each try rules out one more pod.
constexpr int kMaxTries = 50;
constexpr size_t kMaxRivals = 200;

// Finds the pods that are in the way as preemption would, and then a node for each of them.
class RoomMaker {
 public:
  RoomMaker(Mover& mover, const PodPtr& pod)
      : mover_(mover),
        cluster_(mover.cluster()),
        profile_(mover.profiles().For(*pod)),
        unit_(UnitToExplain(pod, profile_, cluster_)),
        targets_(cluster_.nodes().begin(), cluster_.nodes().end()) {
    // An empty node is used last.
    std::ranges::sort(targets_, {}, [](const NodeInfo* node) {
      return std::pair(!IsInUse(*node), node->name().view());
    });
  }

  Room Run(std::span<const PodPtr> rivals) {
    if (PlanUnit(unit_, profile_, cluster_).ok())
      return {true, fmt::format("There is room for {} already.", unit_.Name())};
    std::string why_not;
    for (int tries = 0; tries < kMaxTries; ++tries) {
      const Plan plan = PlanWithVictims(
          unit_, profile_, cluster_,
          {.may_go = [this](const Pod& pod) { return MayGo(pod); }, .by_priority = false});
      if (!plan.ok()) break;
      std::vector<PodPtr> in_the_way;
      for (const PlacedPod& victim : plan.victims) {
        if (!victim.pod->deleting) in_the_way.push_back(victim.pod);
      }
      if (in_the_way.empty())
        return {true, fmt::format("There will be room for {} once terminating pods have gone.",
                                  unit_.Name())};
      if (in_the_way.size() > mover_.moves_left()) {
        return {false, fmt::format("It would take {}, which is more than --max-moves.",
                                   Count(std::ssize(in_the_way), "move"))};
      }
      const std::vector<Move> moves = FindMoves(in_the_way, plan);
      if (moves.size() < in_the_way.size()) {
        const Pod& stays = *in_the_way[moves.size()];
        if (stuck_.empty()) why_not = WhyStuck(in_the_way[moves.size()]);
        stuck_.insert(stays.uid);
      } else if (mover_.Replay(moves) && FitsAfter(plan)) {
        return BesideRivals(rivals);
      } else {
        mover_.Undo(0);
        stuck_.insert(in_the_way.front()->uid);
      }
    }
    return {false, why_not + "`berth explain` says what else would let it run."};
  }

 private:
  std::string WhyStuck(const PodPtr& pod) {
    const bool for_spread = mover_.Try(pod, targets_, [](const NodeInfo&) {
      return true;
    }) != nullptr && !mover_.spreads().LevelsOf(*pod).empty();
    mover_.Undo(0);
    return fmt::format("Pod {} is in the way, and no other node can take it{}. ",
                       pod->key.ToString(),
                       for_spread ? " without making its workload less even" : "");
  }

  bool MayGo(const Pod& pod) {
    if (stuck_.contains(pod.uid) || !mover_.movable().Allows(pod)) return false;
    const auto [entry, added] = has_room_elsewhere_.try_emplace(pod.uid);
    if (added) {
      entry->second = std::ranges::any_of(targets_, [&](const NodeInfo* node) {
        return Mover::HasRoom(pod, *node) && node->name() != pod.node_name;
      });
    }
    return entry->second;
  }

  // With the unit in its place, so that none takes its room. They end before the first pod that has
  // no node. The cluster is left as it was.
  std::vector<Move> FindMoves(std::vector<PodPtr>& pods, const Plan& plan) {
    WhatIf with_unit(cluster_);
    for (const Decision& decision : plan.decisions) Commit(decision, with_unit);
    SortBySize(pods, cluster_);
    for (const PodPtr& pod : pods) {
      Move* move = mover_.TryKeepingSpread(pod, targets_);
      if (move == nullptr) break;
      move->reason = "to make room for " + unit_.Name();
    }
    std::vector<Move> moves = mover_.moves();
    mover_.Undo(0);
    return moves;
  }

  bool FitsAfter(const Plan& plan) {
    WhatIf what_if(cluster_);
    for (const PlacedPod& victim : plan.victims) {
      if (victim.pod->deleting) what_if.RemovePod(victim.pod->uid);
    }
    return PlanUnit(unit_, profile_, cluster_, {.evicted = plan.victims}).ok();
  }

  // kube-scheduler offers new room to the pods that wait, by priority.
  Room BesideRivals(std::span<const PodPtr> rivals) {
    Room room{.made = true};
    for (const PodPtr& rival : rivals.first(std::min(rivals.size(), kMaxRivals))) {
      if (rival->priority < unit_.priority()) break;
      const Profile& profile = mover_.profiles().For(*rival);
      if (unit_.Has(rival->uid) ||
          !PlanUnit(UnitToExplain(rival, profile, cluster_), profile, cluster_, {.score = false})
               .ok())
        continue;
      room.made = rival->priority == unit_.priority();
      room.note = fmt::format(
          fmt::runtime(room.made
                           ? "Pod {} waits too, and may take the room first."
                           : "Pod {} waits too, has a higher priority, and would take the room."),
          rival->key.ToString());
      if (!room.made) mover_.Undo(0);
      break;
    }
    return room;
  }

  Mover& mover_;
  ClusterState& cluster_;
  const Profile& profile_;
  const SchedulingUnit unit_;
  std::vector<const NodeInfo*> targets_;
  absl::flat_hash_set<Symbol> stuck_;                     // By UID.
  absl::flat_hash_map<Symbol, bool> has_room_elsewhere_;  // By UID.
};

}  // namespace

Room MakeRoom(Mover& mover, const PodPtr& pod, std::span<const PodPtr> rivals) {
  return RoomMaker(mover, pod).Run(rivals);
}

}  // namespace berth::rebalance
