#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>

#include "federation/planner/member_model.h"
#include "federation/reconcile/cargo.h"
#include "federation/reconcile/health.h"

namespace berth::federation {

// A member's nodes, in sum.
struct Census {
  int64_t nodes = 0;
  int64_t workers = 0;  // Those outside the control plane, or all if there are no others.
  int64_t workers_down = 0;
  int64_t workers_starting = 0;  // Of those that are down.
  Resources allocatable;         // These two leave out the nodes that are cordoned.
  Resources free;
  Symbol region;
  std::vector<Symbol> zones;  // In name order.

  static Census Of(const ClusterState& cluster, absl::Time now);
};

// All that the reconciler knows of one member.
struct MemberView {
  MemberView(const Stored& cluster, const Profiles& profiles, absl::Time now);

  // Takes `member` from its KubeFedCluster and its census. Returns whether a plan could differ.
  bool Describe(const Stored& cluster);
  // Notes that so many replicas are on their way.
  void Promise(const Cargo& workload, int64_t replicas, absl::Time now);
  // With the copies that are on their way, so that no room is given twice. The world must not
  // change while the model lives.
  absl::StatusOr<std::unique_ptr<MemberModel>> OpenModel(absl::Time now);

  // Turns a good probe into a bad one if no node could run a pod.
  void CheckNodes();

  // Whether its copy of the workload has a bound claim; or, if that cannot be seen, names a claim.
  bool HasData(const ObjectId& workload) const;
  bool CanList(std::string_view resource) const {
    return std::ranges::count(probe.unlisted, resource, &Symbol::view) == 0;
  }
  bool InSight() const { return probe.sight == Probe::Sight::kCurrent; }
  // And the plans know it.
  bool IsWritable() const { return InSight() && planned_with == probe.sight; }

  Member member;
  bool leaving = false;  // It is being unjoined.
  Symbol identity;       // The UID of its kube-system namespace.
  absl::Time registered;
  absl::Time first_met;
  Probe probe;
  Probe::Sight planned_with = Probe::Sight::kCatchingUp;
  bool heard_from = false;  // A probe has found it either well or down.
  Health health;
  Footing footing = Footing::kInDoubt;
  bool given_up = false;  // No deletion waits for it.
  std::optional<Census> census;

  Store store;  // The copies that we own there.
  std::shared_ptr<OfflineCluster> world;
  // Sent at that time, and perhaps not yet shown by the world's watch.
  std::map<ObjectId, std::pair<WorkloadPtr, absl::Time>> promised;
  bool world_changed = true;  // Since the census.

 private:
  std::string described_;
};

using MemberViews = std::map<Symbol, MemberView>;

}  // namespace berth::federation
