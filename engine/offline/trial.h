#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/offline/controllers.h"
#include "engine/offline/explain.h"
#include "engine/offline/outages.h"

namespace berth {

// Nodes are added and lost first. Then the input is played, and the drain and the outages tried.
struct Scenario {
  int add_nodes = 0;
  bool add_fewest_nodes = false;  // In place of `add_nodes`.
  std::string like;
  NodePtr like_node;                   // In place of a node of the cluster.
  std::vector<ObjectPtr> like_slices;  // Its devices.
  std::string lose_nodes;
  std::string drain;
  std::string survive;  // A node label. Each of its domains is lost in turn, and given back.
  bool only_manifests = false;  // Judges only their pods, and the harm that they do.
  bool allow_unjudged = false;
  ReleaseOptions release;
};

// Plain data: it does not point into the cluster.
struct SimulationReport {
  struct Pending {
    WorkloadId workload;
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
    std::vector<WorkloadOutage> workloads;

    int64_t CountFailures() const;
    bool survives() const { return CountFailures() == 0; }
  };
  struct Rollout {
    WorkloadId workload;
    std::optional<std::string> why_stuck;
    bool depends_on_ties = false;  // It finished in some trials, and stuck in others.
    bool unverified = false;
    std::optional<Fix> fix;
  };

  std::vector<PodPtr> placed;
  std::vector<Pending> pending;
  std::vector<Simulation::Eviction> evictions;
  std::vector<Spread> spreads;
  std::vector<Fill> nodes;  // In name order.
  std::vector<Rollout> rollouts;
  std::vector<Unjudged> unjudged;
  bool unjudged_allowed = false;
  std::vector<PodMessage> destroyed;  // With only_manifests: its victims that nothing replaces.
  std::vector<DrainReport> drains;    // In order.
  std::string survive_label;
  std::vector<Survival> survivals;
  std::vector<std::string> notes;
  bool depends_on_ties = false;  // Some trials ended better than this one.
  bool has_unverified = false;   // See Revisions::unverified.
  int64_t attempts = 0;          // Of scheduling, as a measure of the work.

  // The drains as one.
  DrainReport WholeDrain() const;
  int64_t CountStuckRollouts() const;
  // Pending pods, stuck rollouts and all else that fails the gate, but for `unjudged`.
  int64_t CountFailures() const;
  bool passes() const { return CountFailures() == 0 && (unjudged.empty() || unjudged_allowed); }
};

size_t CountPods(std::span<const SimulationReport::Pending> pending);

// One run of a scenario, with its ties broken one way. `add_fewest_nodes` is ignored. Without
// `explain`, the report has no causes or fixes, and only counts.
absl::StatusOr<SimulationReport> RunTrial(OfflineCluster& offline, const Scenario& scenario,
                                          bool explain, const Progress& progress = {});

}  // namespace berth
