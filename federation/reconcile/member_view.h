#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>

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
  MemberView(const Unstructured& cluster, const Profiles& profiles, absl::Time now);

  // Takes `member` from its KubeFedCluster and its nodes. Returns whether a plan could differ.
  bool Describe(const Unstructured& cluster);
  // Counts replicas that were just written and that the cache does not show yet, like an assumed
  // pod.
  void Assume(const DesiredObject& workload, int64_t replicas, absl::Time now);
  // Includes the assumed copies, so that no room is given twice. `cache` must not change while the
  // model exists.
  absl::StatusOr<std::unique_ptr<MemberModel>> OpenModel(absl::Time now);

  // Marks the member unreachable if no worker node is Ready.
  void CheckNodes();

  // Whether its copy of the workload has a bound claim; or, if that cannot be seen, names a claim.
  bool HasData(const ObjectId& workload) const;
  // From `cache`, which has every workload, ours or not.
  WorkloadPtr FindCachedWorkload(const ObjectId& workload) const;
  // The same, if it is neither a hub's copy nor another controller's.
  WorkloadPtr FindAdoptable(const ObjectId& workload) const;
  bool CanList(std::string_view resource) const {
    return std::ranges::count(probe.unlisted, resource, &Symbol::view) == 0;
  }
  bool IsSynced() const { return probe.sync == Probe::SyncState::kSynced; }
  // Synced, and the plans have been updated since.
  bool IsWritable() const { return IsSynced() && planned_with == probe.sync; }

  Member member;
  bool unjoining = false;  // It is being unjoined.
  Symbol identity;         // The UID of its kube-system namespace.
  absl::Time registered;
  absl::Time first_seen;
  Probe probe;
  Probe::SyncState planned_with = Probe::SyncState::kSyncing;
  bool probed = false;  // A probe has finished, with any result.
  FailoverTimer failover_timer;
  ClusterHealth health = ClusterHealth::kNotReady;
  bool timed_out = false;  // Unreachable for so long that no deletion waits for it.
  std::optional<NodeSummary> node_summary;

  Store store;                     // The copies that we own there.
  std::set<Symbol> awaited_kinds;  // Further kinds, until their first list there.
  std::shared_ptr<OfflineCluster> cache;
  // With the time of the write. `cache` may not show them yet.
  std::map<ObjectId, std::pair<WorkloadPtr, absl::Time>> assumed;
  bool cache_changed = true;  // Since `node_summary` was made.

 private:
  std::string described_;
};

using MemberViews = std::map<Symbol, MemberView>;

}  // namespace berth::federation
