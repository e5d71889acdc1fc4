#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "engine/offline/explain.h"
#include "engine/rebalance/mover.h"

namespace berth::rebalance {

enum class Goal : uint8_t { kSpread, kFreeNodes, kRoomFor };

struct Request {
  Goal goal = Goal::kSpread;
  PodPtr pod;                                // For kRoomFor.
  std::optional<std::vector<Symbol>> nodes;  // For kFreeNodes. Unset means all.
  size_t max_moves = std::numeric_limits<size_t>::max();
  MoveRules rules;
};

// Plain data: it does not point into the cluster.
struct MovePlan {
  std::vector<Move> moves;                // In the order in which they were proved.
  std::vector<Symbol> freed_nodes;        // In name order.
  bool lacks_room = false;                // For kRoomFor.
  std::vector<std::string> still_skewed;  // For kSpread.
  std::vector<Movable::Staying> staying;
  std::vector<std::string> notes;
};

// The pods that wait and fit are taken to be placed first. The cluster is left as it was.
MovePlan PlanMoves(OfflineCluster& offline, const Request& request, const Progress& progress = {});

// Whether Berth would schedule the replacement of any pod that is placed.
bool AnyPodIsBerths(const OfflineCluster& offline);

// For a pod that fits nowhere: adds the moves that would make room for it, as a fix.
void OfferMoves(OfflineCluster& offline, Explanation& explanation);

}  // namespace berth::rebalance
