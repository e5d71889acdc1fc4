#pragma once

#include <string>
#include <vector>

#include "engine/offline/simulation.h"

// Taking nodes away, at once or by a drain.
namespace berth {

// By kubectl's label selector, or by names with commas between. It is an error if there are none.
absl::StatusOr<std::vector<Symbol>> SelectNodes(std::string_view selector,
                                                const ClusterView& cluster);

// Removes the nodes and queues their pods again. Returns those among them that no controller would.
std::vector<ObjectKey> LoseNodes(std::span<const Symbol> nodes, Simulation& simulation);

struct DrainReport {
  struct Obstacle {
    ObjectKey pod;
    std::string message;
  };

  Symbol node;
  int64_t moved = 0;
  std::vector<Obstacle>
      blockers;  // The drain would not end, or would leave the pod without a node.
  std::vector<Obstacle> warnings;  // kubectl would ask for a flag.

  bool finishes() const { return blockers.empty(); }
};

// Cordons the node, which must exist, and evicts its pods one by one, each after the one before is
// running again or known to be unschedulable.
DrainReport Drain(const Symbol& node, Simulation& simulation);

}  // namespace berth
