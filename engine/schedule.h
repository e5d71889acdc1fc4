#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/cycle.h"
#include "engine/decision_record.h"
#include "engine/equivalence_cache.h"
#include "kube/model/budgets.h"
#include "kube/model/cluster_state.h"

// Choosing a node for a pod, and acting on the choice. The extender's Filter and Bind, the
// requeuer, `simulate` and `capacity` all go through Schedule and Commit.
namespace berth {

struct Decision {
  PodPtr pod;
  Symbol node;                  // Empty if the pod is unschedulable.
  Labels annotations;           // For its Binding.
  std::vector<PodPtr> victims;  // To be evicted first, the most important first.
  dra::PodDevicesPtr devices;   // Of its ResourceClaims.
  DecisionRecordPtr record;     // Only if ScheduleOptions asks for it.
};

// Gets the nodes that passed the filters, of which there is at least one.
using NodePicker = std::function<const NodeInfo*(NodeSpan)>;

inline const NodeInfo* PickFirst(NodeSpan nodes) { return nodes.front(); }

struct ScheduleOptions {
  std::optional<NodeSpan> nodes;  // The candidates. Unset means all.
  // What the remote plugins have answered. If null, the cycle calls them.
  const RemoteResults* remote_results = nullptr;
  // As in CycleInput.
  std::span<const PlacedPod> evicted;
  bool whole_group = false;
  // Nodes to choose only if no other passes.
  std::span<const Symbol> avoid;
  // Unless it is 0, ties are broken by a hash with this seed, as if at random. Not with `cache`.
  uint64_t tie_seed = 0;
  // Keeps the best nodes' scores. Not with `tie_seed`.
  bool record = false;
  // Chooses in place of the scores.
  NodePicker pick;
  // If set, a pod that fits nowhere may preempt, and this is called for the budgets to respect.
  std::function<const Budgets&()> budgets_for_preemption;

  // With a trace it is used only where the trace is then the same. Without one it is for a long run
  // of pods over all nodes, and not for use with `avoid`, `record` or `pick`.
  EquivalenceCache* cache = nullptr;
  // Filters a few nodes at a time from this position, which it advances, until some pass. It leaves
  // the trace's `filtered` empty.
  size_t* first_fit_from = nullptr;
};

// How a decision was reached.
struct ScheduleTrace {
  Cycle cycle;
  Cycle::Filtered filtered;
};

// Filters, scores and selects; if no node passes, looks for victims. The pod must be on no node.
// It changes nothing: `cluster` is mutable only for preemption's what-ifs.
Decision Schedule(const PodPtr& pod, const Profile& profile, ClusterState& cluster,
                  const ScheduleOptions& options = {}, ScheduleTrace* trace = nullptr);

// Returns the node with the highest score. `nodes` passed the filters, and must not be empty. Ties
// go to the lowest name, so that runs repeat. With `cached`, only the scores that are not local are
// computed.
absl::StatusOr<const NodeInfo*> SelectNode(Cycle& cycle, NodeSpan nodes,
                                           const LocalResults* cached = nullptr);

enum class CommitAs : uint8_t {
  kAssumed,  // The pod counts on the node, and its object stays unbound: a booking.
  kBound,    // Its object is replaced by a bound copy, as the API server would.
};

// Takes the victims off their node and puts the pod on it: for real on a ClusterState, which tells
// the trackers to Reserve, or hypothetically on a WhatIf. The pod's unbound claims and its devices
// are assumed on the node with it. The decision must have a node. Returns the pod as it was placed.
PodPtr Commit(const Decision& decision, ClusterWriter& cluster, CommitAs as = CommitAs::kAssumed);

}  // namespace berth
