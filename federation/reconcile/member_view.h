#pragma once

#include <map>
#include <memory>
#include <optional>

#include "federation/planner/member_model.h"
#include "federation/reconcile/health.h"
#include "federation/reconcile/store.h"

namespace berth::federation {

// A member's nodes, in sum.
struct Census {
  int64_t nodes = 0;
  Resources allocatable;  // These two leave out the nodes that are cordoned.
  Resources free;
  Symbol region;
  std::vector<Symbol> zones;  // In name order.

  static Census Of(const ClusterState& cluster);
};

// All that the reconciler knows of one member.
struct MemberView {
  MemberView(const Stored& cluster, const Profiles& profiles, absl::Time now);

  // Takes `member` from its KubeFedCluster and its census. Returns whether a plan could differ.
  bool Describe(const Stored& cluster);
  // Notes that a workload's manifest is on its way.
  void Promise(const ObjectId& id, std::string_view manifest, absl::Time now);
  // With the copies that are on their way, so that no room is given twice. The world must not
  // change while the model lives.
  absl::StatusOr<std::unique_ptr<MemberModel>> OpenModel(absl::Time now);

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
  std::shared_ptr<World> world;
  // Sent at that time, and perhaps not yet shown by the world's watch.
  std::map<ObjectId, std::pair<WorkloadPtr, absl::Time>> promised;
  bool world_changed = true;  // Since the census.

 private:
  std::string described_;
};

using MemberViews = std::map<Symbol, MemberView>;

}  // namespace berth::federation
