#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "federation/planner/member_model.h"
#include "federation/reconcile/desired_object.h"
#include "federation/reconcile/health.h"

namespace berth::federation {

// A member's nodes, in sum.
struct NodeSummary {
  int64_t nodes = 0;
  int64_t workers = 0;  // Those outside the control plane, or all if there are no others.
  int64_t workers_down = 0;
  int64_t workers_starting = 0;  // Of those that are down.
  Resources allocatable;         // These two leave out the nodes that are cordoned.
  Resources free;
  Symbol region;
  std::vector<Symbol> zones;  // In name order.

  static NodeSummary Of(const ClusterState& cluster, absl::Time now);
};

// All that the reconciler knows of one member.
struct MemberView {
  MemberView(const Stored& cluster, const Profiles& profiles, absl::Time now);

  // Takes `member` from its KubeFedCluster and its nodes. Returns whether a plan could differ.
  bool Describe(const Stored& cluster);
  // Notes that so many replicas are on their way.
  void Promise(const DesiredObject& workload, int64_t replicas, absl::Time now);
  // With the copies that are on their way, so that no room is given twice. The world must not
  // change while the model lives.
  absl::StatusOr<std::unique_ptr<MemberModel>> OpenModel(absl::Time now);

  // Turns a good probe into a bad one if no node could run a pod.
  void CheckNodes();

  // Whether its copy of the workload has a bound claim; or, if that cannot be seen, names a claim.
  bool HasData(const ObjectId& workload) const;
  // As the watch of all workloads has it, whoever made it.
  WorkloadPtr FindInWorld(const ObjectId& workload) const;
  // The same, if it is neither a hub's copy nor another controller's.
  WorkloadPtr FindAdoptable(const ObjectId& workload) const;
  bool CanList(std::string_view resource) const {
    return std::ranges::count(probe.unlisted, resource, &Symbol::view) == 0;
  }
  bool IsSynced() const { return probe.sync == Probe::SyncState::kSynced; }
  // And the plans know it.
  bool IsWritable() const { return IsSynced() && planned_with == probe.sync; }

  Member member;
  bool leaving = false;  // It is being unjoined.
  Symbol identity;       // The UID of its kube-system namespace.
  absl::Time registered;
  absl::Time first_met;
  Probe probe;
  Probe::SyncState planned_with = Probe::SyncState::kSyncing;
  bool heard_from = false;  // A probe has found it either well or down.
  FailoverTimer failover_timer;
  ClusterHealth health = ClusterHealth::kNotReady;
  bool given_up = false;  // No deletion waits for it.
  std::optional<NodeSummary> node_summary;

  Store store;  // The copies that we own there.
  std::shared_ptr<OfflineCluster> world;
  // Sent at that time, and perhaps not yet shown by the world's watch.
  std::map<ObjectId, std::pair<WorkloadPtr, absl::Time>> promised;
  bool world_changed = true;  // Since `node_summary` was made.

 private:
  std::string described_;
};

using MemberViews = std::map<Symbol, MemberView>;

}  // namespace berth::federation
