#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/schedule.h"
#include "engine/scheduling_unit.h"
#include "kube/model/what_if.h"

// Finding a node for every member of a unit, by scheduling them one after another in a what-if.
namespace berth {

struct Plan {
  bool ok() const { return unplaced == nullptr; }
  // The pod's node; empty if it has none.
  Symbol NodeOf(const Symbol& uid) const;

  std::vector<Decision> decisions;
  std::vector<PlacedPod> victims;

  // If it failed: a member that has no place, and how many had one in the nearest attempt.
  PodPtr unplaced;
  int64_t room = 0;
  // Only a change on some node can make that node do.
  bool refusals_are_local = false;
};

struct PlanOptions {
  // A hint that the unit fits on no other node, nor in a domain without one of them.
  std::optional<NodeSpan> changed_nodes;
  const RemoteResults* remote_results = nullptr;  // For the unit's `pod`, on every node.
  std::span<const PlacedPod> evicted;
  std::span<const Symbol> avoid;
  uint64_t tie_seed = 0;
  bool score = true;    // Otherwise each member takes the first node that passes.
  bool record = false;  // As in ScheduleOptions.

  // For a member that fits on none of `nodes`: the pods to evict so that it fits on one, or none.
  // `left` members still lack a node.
  std::function<std::vector<PlacedPod>(const Pod& member, NodeSpan nodes,
                                       std::span<const PlacedPod> evicted, size_t left)>
      make_room;
};

// Tries the domains, best first, until one takes all. No member may be on a node, and the cluster
// is left as it was.
Plan PlanUnit(const SchedulingUnit& unit, const Profile& profile, ClusterState& cluster,
              const PlanOptions& options = {});

// Why a plan failed. `cause` holds no number, as a Verdict's reason must not.
Finding WhyUnplaced(const SchedulingUnit& unit, const Plan& plan);

// The steps of PlanUnit, which the search for victims also takes.

// kube-scheduler keeps the room of a pod that it has preempted for.
void AddNominatedPods(const SchedulingUnit& unit, WhatIf& what_if);
// One for a unit with no `within`.
std::vector<std::vector<const NodeInfo*>> DomainsFor(const SchedulingUnit& unit,
                                                     const Profile& profile, NodeSpan touching,
                                                     const ClusterView& cluster);
// Drops those whose resources are too few for the members that are like the largest, even without
// the pods for which `leaves` holds. That costs far less than filtering. Returns for how many of
// those members the roomiest has resources.
int64_t DropSmallDomains(const SchedulingUnit& unit, const ClusterView& cluster,
                         std::vector<std::vector<const NodeInfo*>>& domains,
                         const std::function<bool(const Pod&)>& leaves = {});
// The members that are not confined go to `elsewhere`.
Plan PlaceIn(NodeSpan domain, NodeSpan elsewhere, const SchedulingUnit& unit,
             const Profile& profile, ClusterState& cluster, const PlanOptions& options);
// What remote plugins have answered about the member. One that is unlike the pod which they were
// asked about is checked when kube-scheduler offers it.
const RemoteResults* RemoteResultsFor(const Pod& member, const SchedulingUnit& unit,
                                      const PlanOptions& options);

}  // namespace berth
