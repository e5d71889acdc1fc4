#pragma once

#include <absl/functional/function_ref.h>

#include <deque>
#include <string>
#include <vector>

#include "engine/rebalance/movable.h"
#include "engine/rebalance/spreads.h"
#include "kube/model/what_if.h"

namespace berth::rebalance {

// A pod that has moved keeps its name and UID in a plan, though its replacement will have others.
struct Move {
  PodPtr pod;
  Symbol from;
  Symbol to;
  std::string reason;
};

// Makes moves in a cluster, each proved by the engine in the state that those before it leave. All
// are undone when it goes out of scope.
class Mover {
 public:
  using Accept = absl::FunctionRef<bool(const NodeInfo&)>;
  enum class Choice : uint8_t { kFirst, kBestOfFirstFew };

  Mover(OfflineCluster& offline, const MoveRules& rules, size_t max_moves);
  Mover(const Mover&) = delete;
  Mover& operator=(const Mover&) = delete;
  ~Mover() { Undo(0); }

  // Moves a placed pod to one of `targets` that suits it, that `accept` takes and that passes the
  // filters. Returns the move, for its reason to be set, or null.
  Move* Try(PodPtr pod, NodeSpan targets, Accept accept, Choice choice = Choice::kFirst);
  // The same, to the first that leaves its workload no less even.
  Move* TryKeepingSpread(const PodPtr& pod, NodeSpan targets);
  // Makes these moves, until one fails.
  bool Replay(std::span<const Move> moves);
  // Takes back all but the first so many.
  void Undo(size_t kept);

  // Whether the node has the pod's resources free: a quick check, which the filters follow.
  static bool HasRoom(const Pod& pod, const NodeInfo& node);

  const std::vector<Move>& moves() const { return moves_; }
  size_t moves_left() const { return max_moves_ - moves_.size(); }
  ClusterState& cluster() { return cluster_; }
  const Profiles& profiles() const { return profiles_; }
  Movable& movable() { return movable_; }
  const Spreads& spreads() const { return spreads_; }

 private:
  // NodeSuits, and what only the cluster can tell.
  bool Suits(const Pod& pod, const NodeInfo& from, const NodeInfo& to) const;
  Move* MoveToOneOf(const PodPtr& pod, NodeSpan nodes, Choice choice);

  const Profiles& profiles_;
  ClusterState& cluster_;
  const size_t max_moves_;
  Movable movable_;
  Spreads spreads_;
  std::vector<bool> has_gpus_;  // By NodeIndex.
  std::vector<Move> moves_;
  std::deque<WhatIf> steps_;  // One for each move.
};

// Whether the pod would be as well off on `to`, and that node is one that should get pods.
bool NodeSuits(const Pod& pod, const Node& from, const Node& to);

// The largest first. Names count last, as a replacement's differs from its pod's.
void SortBySize(std::vector<PodPtr>& pods, const ClusterView& cluster);

}  // namespace berth::rebalance
