#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "engine/reservations.h"
#include "engine/victims.h"

namespace berth {

// Pods to evict for one unit: all of them, or none if a dry run of any fails.
struct EvictionRequest {
  ObjectKey unit;
  std::string name;  // The unit's.
  int32_t priority = 0;
  std::vector<PodPtr> victims;
  PodPtr preemptor;  // The unit's first pod by name, as the plan saw it.
};

enum class EvictionOutcome : uint8_t { kEvicted, kRefused, kForbidden };

// Finds room for units in the live cluster, and reserves it: free room, room that victims will
// leave, or room that running pods will leave as they end.
class Planner {
 public:
  Planner(ClusterState& cluster, Reservations& reservations, FreedNodes& freed)
      : cluster_(cluster), reservations_(reservations), freed_(freed) {}

  SchedulingUnit UnitOf(const PodPtr& pod, const Profile& profile) const;

  // Reserves free room, if there is any, and returns the plan.
  Plan ReserveFreeRoom(const SchedulingUnit& unit, const Profile& profile, PlanOptions options);
  // The same, but it changes nothing.
  Plan FindFreeRoom(const SchedulingUnit& unit, const Profile& profile, PlanOptions options,
                    bool* displaces = nullptr);

  // Something must carry out the evictions.
  void EnableEvictions() { evictions_off_until_ = absl::InfinitePast(); }
  bool CanEvict(const Profile& profile) const;
  // Fails if the unit may not preempt, or is doing so already.
  Plan FindVictims(const SchedulingUnit& unit, const Profile& profile,
                   const RemoteResults& remote_results);
  // Reserves the room of that plan, and asks for its evictions.
  void Preempt(const SchedulingUnit& unit, const Plan& plan);
  // Answer it with EvictionsEnded, where `failed` is the victim that was refused.
  std::optional<EvictionRequest> NextEvictions();
  void EvictionsEnded(const ObjectKey& unit, EvictionOutcome outcome, const Symbol& failed);

  // Keeps new pods off the nodes that the unit could have once their jobs end, unless a unit that
  // comes before it waits for the same nodes. Returns whether it did.
  bool ReserveDraining(const SchedulingUnit& unit, const Profile& profile,
                       const RemoteResults& remote_results);

 private:
  Plan FindWithout(const SchedulingUnit& unit, const Profile& profile, const VictimRules& rules,
                   const RemoteResults& remote_results);
  Reservation& Reserve(const SchedulingUnit& unit, const Plan& plan, Reservation::Phase phase);

  ClusterState& cluster_;
  Reservations& reservations_;
  FreedNodes& freed_;
  absl::Time evictions_off_until_ = absl::InfiniteFuture();
  // After a failed eviction: the victim by its UID, and the unit.
  absl::flat_hash_map<Symbol, absl::Time> spared_until_;
  absl::flat_hash_map<ObjectKey, absl::Time> paused_until_;
};

}  // namespace berth
