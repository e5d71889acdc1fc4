#include "federation/reconcile/policy_state.h"

namespace berth::federation {

Delivery PolicyState::DeliveryTo(const Member& member) const {
  const PropagationOptions& options = policy->propagation;
  if (options.suspended && options.suspended->Matches(member)) return Delivery::kSuspended;
  if (!options.rollout || revision.hash == stored.good) return Delivery::kCurrent;
  if (stored.revision != revision.hash) return Delivery::kWait;
  if (stored.phase == RolloutStatus::Phase::kRolledBack)
    return good ? Delivery::kRollBack : Delivery::kWait;
  return stored.HasReached(options.rollout->StageOf(member)) ? Delivery::kCurrent : Delivery::kWait;
}

bool PolicyState::IsOnTrial(const Member& member) const {
  return good && IsRollingOut() && DeliveryTo(member) == Delivery::kCurrent &&
         policy->propagation.rollout->StageOf(member) == stored.stage;
}

}  // namespace berth::federation
