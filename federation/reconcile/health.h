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
  // A successor that was applied with a deletion may come by another watch, a moment later.
  absl::Duration deletion_grace = absl::Seconds(1);
};

struct Probe {
  enum class SyncState : uint8_t {
    kSyncing,  // It answers, and its watches have yet to.
    kSynced,
    kUnreachable,
  };

  SyncState sync = SyncState::kSyncing;
  std::string error;
  std::string version;
  absl::Time confirmed_at = absl::InfinitePast();  // When its data was last known to be current.
  std::vector<Symbol> unlisted;                    // The optional resources that it would not list.
  bool nodes_down = false;                         // It answers, but can run nothing.
};

// What a plan makes of a member.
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
  ClusterHealth Advance(Probe::SyncState sync, bool sees_any, const Timing& timing, absl::Time now);
  bool failed_over() const { return failed_over_; }
  // Whether or not any other can be seen.
  absl::Time silent_since() const { return silent_since_; }

 private:
  bool failed_over_;
  absl::Time down_since_ = absl::InfiniteFuture();
  absl::Time silent_since_ = absl::InfiniteFuture();
  absl::Time well_since_ = absl::InfiniteFuture();
};

}  // namespace berth::federation
