#pragma once

#include <string>
#include <vector>

#include "engine/scheduling_unit.h"
#include "kube/model/cluster_state.h"

namespace berth {

// A check that fails, as plain text.
struct Reason {
  Symbol plugin;
  std::string cause;    // What nodes are grouped by.
  std::string message;  // With the figures.
  Origin origin = Origin::kStock;
  bool resolvable = false;
  double gap = 1;
};

struct NodeReport {
  Symbol name;
  Symbol zone;
  std::vector<Reason> reasons;                     // Empty if the pod fits.
  std::vector<std::pair<Symbol, int64_t>> scores;  // Weighted, by plugin, if it fits.
  int64_t total = 0;
  size_t stands_for = 1;  // Nodes, in a diagnosis of a sample.

  bool feasible() const { return reasons.empty(); }
};

// Every check of one pod on every node.
struct Diagnosis {
  // A run of `nodes` that fail for the same causes. Its first comes nearest to passing.
  struct Group {
    size_t first = 0;
    size_t size = 0;
  };

  // Those that fit, best first. Then the groups: the node that the pod names, then those nearest to
  // passing.
  std::vector<NodeReport> nodes;
  size_t feasible = 0;
  std::vector<Group> groups;
  std::vector<std::string> notes;  // What the plugins say of the whole, if the pod fits nowhere.

  bool group_lacks_nodes =
      false;  // Its group would not fit by kube-scheduler's own filters either.

  // Each distinct cause, with the figures of the nearest node that has it.
  struct Cause {
    Reason reason;
    size_t nodes = 0;
  };
  std::vector<Cause> Causes() const;
};

// The pod's unit, with any members from manifests as admission would leave them.
SchedulingUnit UnitToExplain(const PodPtr& pod, const Profile& profile,
                             const ClusterState& cluster);

// Nodes that each stand for so many that fail for the same causes.
struct NodeSample {
  std::vector<const NodeInfo*> nodes;
  std::vector<size_t> sizes;
};

// The pod must not be placed in the cluster, which is left as it was. A member of a group that
// is placed in one step is judged with the others in their places.
absl::StatusOr<Diagnosis> Diagnose(const Pod& pod, const Profile& profile, ClusterState& cluster,
                                   const NodeSample* only = nullptr);

// On how many nodes Diagnose would find that it fits.
size_t CountFeasible(const Profile& profile, const Pod& pod, ClusterState& cluster,
                     std::span<const PlacedPod> evicted);

}  // namespace berth
