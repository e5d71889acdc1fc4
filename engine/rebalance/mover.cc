#include "engine/rebalance/mover.h"

#include <algorithm>
#include <array>

#include "engine/offline/simulation.h"
#include "engine/rebalance/gpu_counts.h"
#include "engine/replacement.h"
#include "plugins/api/group_members.h"

namespace berth::rebalance {
namespace {

// So many targets are offered to the engine before all the rest are.
constexpr size_t kFirstFew = 8;

int64_t PreferenceFor(const Pod& pod, const Node& node) {
  int64_t sum = 0;
  for (const NodePreference& preference : pod.node_preferences)
    sum += preference.term.Matches(node.name(), node.labels) ? preference.weight : 0;
  return sum;
}

Symbol CsiDriverOf(const ObjectKey& claim_key, const ClusterView& cluster) {
  const auto* claim = cluster.Find<Claim>(claim_key);
  const Volume* volume = claim != nullptr ? cluster.Find<Volume>({.name = claim->volume}) : nullptr;
  return volume != nullptr ? volume->csi_driver : Symbol();
}

bool HasCsiDriver(const NodeInfo& node, const Symbol& driver, const ClusterView& cluster) {
  const auto* drivers = cluster.Find<CsiNode>({.name = node.name()});
  return drivers != nullptr && drivers->Find(driver) != nullptr;
}

}  // namespace

Mover::Mover(OfflineCluster& offline, const MoveRules& rules, size_t max_moves)
    : profiles_(offline.profiles()),
      cluster_(offline.cluster()),
      max_moves_(max_moves),
      movable_(offline, rules),
      spreads_(cluster_, &profiles_),
      has_gpus_(cluster_.node_slots()) {
  for (const NodeInfo* node : cluster_.nodes())
    has_gpus_[node->index()] = GpusOf(*node, cluster_).total > 0;
}

bool Mover::HasRoom(const Pod& pod, const NodeInfo& node) {
  const Resources& asked = pod.request.total;
  const Resources& has = node.allocatable();
  const Resources& used = node.requested();
  const auto fits = [](int64_t amount, int64_t free) { return amount == 0 || amount <= free; };
  return fits(asked.cpu, has.cpu - used.cpu) && fits(asked.memory, has.memory - used.memory) &&
         used.pods < has.pods &&
         std::ranges::all_of(
             asked.others,
             [&](const auto& other) {
               // One that the node does not list may come through DRA.
               return has[other.first] == 0 || fits(other.second, node.Free(other.first));
             });
}

bool NodeSuits(const Pod& pod, const Node& from, const Node& to) {
  static const std::array kPlatform = {Symbol("kubernetes.io/os"), Symbol("kubernetes.io/arch")};
  const auto keeps_it_off = [&](const Taint& taint) {
    return taint.MeansLeaving() || !pod.Tolerates(taint);
  };
  // Nothing says that its images exist for another platform.
  const auto differs = [&](const Symbol& key) { return from.labels[key] != to.labels[key]; };
  return !to.unschedulable && !to.not_ready && !to.deleting &&
         std::ranges::none_of(to.taints, keeps_it_off) &&
         std::ranges::none_of(kPlatform, differs) &&
         PreferenceFor(pod, to) >= PreferenceFor(pod, from);
}

bool Mover::Suits(const Pod& pod, const NodeInfo& from, const NodeInfo& to) const {
  // A pod that needs no GPU would keep a costly node in use.
  if (has_gpus_[to.index()] && !has_gpus_[from.index()]) return false;
  return NodeSuits(pod, from.node(), to.node()) &&
         std::ranges::none_of(pod.claims, [&](const PodClaim& use) {
           const Symbol driver = CsiDriverOf({pod.key.ns, use.name}, cluster_);
           return HasCsiDriver(from, driver, cluster_) && !HasCsiDriver(to, driver, cluster_);
         });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the cluster's pointer goes with the move.
Move* Mover::Try(PodPtr pod, NodeSpan targets, Accept accept, Choice choice) {
  if (moves_left() == 0) return nullptr;
  const NodeInfo& from = *cluster_.FindPlacement(pod->uid)->node;
  const size_t first_few = choice == Choice::kFirst ? 1 : kFirstFew;
  std::vector<const NodeInfo*> nodes;
  auto next = targets.begin();
  for (const size_t most : {first_few, kFirstFew, targets.size()}) {
    nodes.clear();
    for (; next != targets.end() && nodes.size() < most; ++next) {
      const NodeInfo& to = **next;
      if (HasRoom(*pod, to) && &to != &from && accept(to) && Suits(*pod, from, to))
        nodes.push_back(&to);
    }
    if (nodes.empty()) break;
    if (Move* move = MoveToOneOf(pod, nodes, choice)) return move;
  }
  return nullptr;
}

Move* Mover::TryKeepingSpread(const PodPtr& pod, NodeSpan targets) {
  const NodeInfo& from = *cluster_.FindPlacement(pod->uid)->node;
  const std::span<const Distribution> levels = spreads_.LevelsOf(*pod);
  return Try(pod, targets, [&](const NodeInfo& to) {
    return std::ranges::all_of(
        levels, [&](const Distribution& level) { return level.ChangeOf(from, to) <= 0; });
  });
}

Move* Mover::MoveToOneOf(const PodPtr& pod, NodeSpan nodes, Choice choice) {
  const NodeInfo& from = *cluster_.FindPlacement(pod->uid)->node;
  const std::shared_ptr<Pod> again = UnboundCopyOf(*pod);
  again->scheduler_name = SchedulerOfReplacement(*again, cluster_);
  WhatIf& what_if = steps_.emplace_back(cluster_);
  Recreate(*pod, again, what_if);
  const Decision decision =
      Schedule(again, profiles_.For(*again), cluster_,
               {.nodes = nodes, .pick = choice == Choice::kFirst ? PickFirst : NodePicker()});
  if (decision.node.empty() ||
      !MultiAttachErrors(*Commit(decision, what_if, CommitAs::kBound), cluster_).empty()) {
    steps_.pop_back();
    return nullptr;
  }
  spreads_.Move(*pod, from, *cluster_.FindNode(decision.node.view()));
  return &moves_.emplace_back(Move{pod, from.name(), decision.node});
}

bool Mover::Replay(std::span<const Move> moves) {
  return std::ranges::all_of(moves, [&](const Move& planned) {
    const NodeInfo* to = cluster_.FindNode(planned.to.view());
    const PodPtr pod = cluster_.FindPlacement(planned.pod->uid)->pod;
    Move* move = MoveToOneOf(pod, {&to, 1}, Choice::kFirst);
    if (move != nullptr) move->reason = planned.reason;
    return move != nullptr;
  });
}

void Mover::Undo(size_t kept) {
  for (; moves_.size() > kept; moves_.pop_back()) {
    const Move& move = moves_.back();
    spreads_.Move(*move.pod, *cluster_.FindNode(move.to.view()),
                  *cluster_.FindNode(move.from.view()));
    steps_.pop_back();
  }
}

void SortBySize(std::vector<PodPtr>& pods, const ClusterView& cluster) {
  std::ranges::sort(pods, std::greater(), [&](const PodPtr& pod) {
    return std::pair(group::RequestSize(*pod, cluster),
                     std::tie(pod->key.ns, pod->owner.name, pod->key.name));
  });
}

}  // namespace berth::rebalance
