#include "federation/reconcile/health.h"

#include <algorithm>
#include <array>

namespace berth::federation {

std::string_view HealthName(ClusterHealth health) {
  constexpr std::array<std::string_view, 4> kNames = {"up", "in doubt", "failed over",
                                                      "recovering"};
  return kNames[static_cast<size_t>(health)];
}

ClusterHealth FailoverTimer::Advance(Probe::SyncState sync, bool sees_any, const Timing& timing,
                                     absl::Time now) {
  if (sync == Probe::SyncState::kSynced) {
    down_since_ = silent_since_ = absl::InfiniteFuture();
    well_since_ = std::min(well_since_, now);
    if (now - well_since_ >= timing.failback_after) failed_over_ = false;
    return failed_over_ ? ClusterHealth::kRecovering : ClusterHealth::kUp;
  }
  if (sync == Probe::SyncState::kUnreachable) {
    well_since_ = absl::InfiniteFuture();
    silent_since_ = std::min(silent_since_, now);
    down_since_ = sees_any ? std::min(down_since_, now) : absl::InfiniteFuture();
    if (now - down_since_ >= timing.failover_after) failed_over_ = true;
  }
  // One that has been well since it failed over may have been given replicas.
  const bool gone = failed_over_ && well_since_ == absl::InfiniteFuture();
  return gone ? ClusterHealth::kFailedOver : ClusterHealth::kNotReady;
}

}  // namespace berth::federation
