#pragma once

#include <string>
#include <vector>

#include "engine/offline/simulation.h"
#include "engine/rebalance/mover.h"

// Each goal makes moves until it finds no more that help.
//
// Runs cannot loop, whatever their goals. Spreading makes a workload more even and none less so.
// The other two make none less even, and either lower the number of nodes in use or let a Pending
// pod run.
namespace berth::rebalance {

void EvenOut(Mover& mover, const Progress& progress);

// Empties whole nodes of `scope`, those with the fewest pods first.
void FreeNodes(Mover& mover, NodeSpan scope, const Progress& progress);

struct Room {
  bool made = false;
  std::string note;
};
// For an admitted pod that is on no node, and the rest of its group. `rivals` wait too, and are in
// order of priority.
Room MakeRoom(Mover& mover, const PodPtr& pod, std::span<const PodPtr> rivals);

}  // namespace berth::rebalance
