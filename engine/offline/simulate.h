#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/offline/explain.h"
#include "engine/offline/outages.h"

namespace berth {

// They happen in this order, with the input's pods placed after the first two.
struct Scenario {
  int add_nodes = 0;
  std::string like;
  std::string lose_nodes;
  std::string drain;
  std::string survive;  // A node label. Each of its domains is lost in turn, and given back.
};

// Plain data: it does not point into the cluster.
struct SimulationReport {
  struct Pending {
    std::vector<ObjectKey> pods;  // They are alike.
    std::vector<Diagnosis::Cause> causes;
    std::vector<Fix> fixes;  // Sought for the first few groups only.
    std::vector<std::string> notes;
  };
  // Of a workload that gained, moved or could not place a pod. Counts its other pods too.
  struct Spread {
    WorkloadId workload;
    int64_t running = 0;
    int64_t pending = 0;
    int64_t nodes = 0;
    int64_t most_on_a_node = 0;
    std::map<Symbol, std::map<Symbol, int64_t>> domains;  // By label, then by its value.
  };
  struct Fill {
    Symbol name;
    Symbol zone;
    Resources allocatable;
    Resources requested;
    int64_t placed = 0;  // By the simulation.
    bool added = false;
    bool lost = false;
  };
  struct Survival {
    Symbol domain;
    int64_t nodes = 0;
    int64_t moved = 0;
    std::vector<Pending> pending;
    int64_t evicted = 0;
  };

  std::vector<PodPtr> placed;
  std::vector<Pending> pending;
  std::vector<Simulation::Eviction> evictions;
  std::vector<Spread> spreads;
  std::vector<Fill> nodes;  // In name order.
  std::optional<DrainReport> drain;
  std::string survive_label;
  std::vector<Survival> survivals;
  std::vector<std::string> notes;

  // Nothing stays Pending, in any of the trials, and the drain finishes.
  bool passes() const;
};

size_t CountPods(std::span<const SimulationReport::Pending> pending);

// Errors start with the flag at fault. The cluster is left as it was.
absl::StatusOr<SimulationReport> Simulate(OfflineCluster& offline, const Scenario& scenario,
                                          const Progress& progress = {});

}  // namespace berth
