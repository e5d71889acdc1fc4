#pragma once

#include <memory>
#include <thread>

#include "agent/inventory.h"
#include "agent/settings.h"
#include "base/mutex.h"

namespace berth::agent {

// Runs nvidia-smi, once for each query.
absl::StatusOr<Inventory> QueryInventory(const Settings& settings);

// Polls nvidia-smi on a thread of its own: with a faulty driver it can hang even after SIGKILL, and
// the GPUs in use must be published meanwhile. Thread-safe.
class InventoryPoller {
 public:
  struct Result {
    std::shared_ptr<const Inventory> inventory;  // The last good one; null if there has been none.
    absl::Status status;                         // Of the last attempt.
    bool attempted = false;
    int failures = 0;  // In a row, and other than by a timeout.
  };

  explicit InventoryPoller(const Settings& settings);

  Result Latest() const;

 private:
  // Returns how long to wait before the next.
  absl::Duration Attempt();

  const Settings& settings_;
  mutable Mutex mutex_;
  Result latest_ ABSL_GUARDED_BY(mutex_);
  absl::Time overdue_at_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  std::jthread thread_;
};

}  // namespace berth::agent
