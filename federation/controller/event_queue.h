#pragma once

#include <absl/time/time.h>

#include <condition_variable>
#include <functional>
#include <stop_token>
#include <vector>

#include "base/mutex.h"
#include "federation/reconcile/reconciler.h"

namespace berth::federation {

// Events on their way from the watches, probes and writes to the one thread that owns the
// reconciler.
class EventQueue {
 public:
  using Event = std::function<void(Reconciler&)>;

  void Post(Event event) {
    const MutexLock lock(mutex_);
    events_.push_back(std::move(event));
    arrived_.notify_one();
  }

  // Waits at most `timeout` for the first.
  std::vector<Event> Take(absl::Duration timeout, const std::stop_token& stop) {
    const MutexLock lock(mutex_);
    arrived_.wait_for(mutex_, stop, absl::ToChronoMilliseconds(timeout),
                      [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return !events_.empty(); });
    return std::exchange(events_, {});
  }

 private:
  Mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<Event> events_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth::federation
