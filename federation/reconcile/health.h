#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <string>
#include <vector>

#include "kube/model/symbol.h"

namespace berth::federation {

struct Timing {
  absl::Duration probe_interval = absl::Seconds(10);
  absl::Duration failover_after = absl::Minutes(1);
  absl::Duration failback_after = absl::Minutes(5);
  absl::Duration move_pending_after = absl::Minutes(1);
  absl::Duration rebalance_interval = absl::Minutes(5);
  // How long a member's metrics take to show a change in its ready pods.
  absl::Duration metrics_delay = absl::Seconds(30);
  // A replacement that is applied together with a deletion may arrive by another watch, just after
  // it.
  absl::Duration deletion_grace = absl::Seconds(1);
};

struct Probe {
  enum class SyncState : uint8_t {
    kSyncing,  // It is reachable, and its informers have not synced yet.
    kSynced,
    kUnreachable,
  };

  SyncState sync = SyncState::kSyncing;
  std::string error;
  std::string version;
  absl::Time confirmed_at = absl::InfinitePast();  // When its data was last known to be current.
  std::vector<Symbol> unlisted;                    // The optional resources that it would not list.
  bool nodes_down = false;  // Its API server is up, but no worker node is Ready.
};

// A member's health, as plans use it.
enum class ClusterHealth : uint8_t {
  kUp,
  kNotReady,    // Unreachable, but not yet for long.
  kFailedOver,  // And still unreachable.
  kRecovering,  // Failed over, and back, but not yet for long.
};

std::string_view HealthName(ClusterHealth health);

// The clocks of failover and failback.
class FailoverTimer {
 public:
  explicit FailoverTimer(bool failed_over) : failed_over_(failed_over) {}

  // When no member at all can be seen, the fault is likely the hub's, and the outage does not
  // count.
  ClusterHealth Advance(Probe::SyncState sync, bool any_synced, const Timing& timing,
                        absl::Time now);
  bool failed_over() const { return failed_over_; }
  // Counts even while no other member is reachable.
  absl::Time unreachable_since() const { return unreachable_since_; }

 private:
  bool failed_over_;
  absl::Time down_since_ = absl::InfiniteFuture();
  absl::Time unreachable_since_ = absl::InfiniteFuture();
  absl::Time healthy_since_ = absl::InfiniteFuture();
};

}  // namespace berth::federation
