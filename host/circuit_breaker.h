#pragma once

#include <condition_variable>
#include <functional>
#include <stop_token>
#include <thread>

#include "base/mutex.h"
#include "base/status.h"

namespace berth {

// Keeps callers from waiting on a service that is hung or dead. Once tripped it fails them at once,
// and repeats one of their calls as a probe on a thread of its own, until one gets an answer.
// Thread-safe.
class CircuitBreaker {
 public:
  // Returns whether the service answered. It must end soon after `stop`.
  using Probe = std::function<bool(const std::stop_token& stop)>;

  // The fault that tripped it, or OK if the caller may go ahead.
  absl::Status Admit(const Probe& probe);
  void Trip(absl::Status fault, Probe probe);

 private:
  void ProbeUntilAnswered(const std::stop_token& stop);

  // Waits until it is tripped. Returns no probe if `stop` came first.
  Probe AwaitProbe(const std::stop_token& stop);

  Mutex mutex_;
  std::condition_variable_any tripped_;
  absl::Status fault_ ABSL_GUARDED_BY(mutex_);
  // The newest, so that one call which always hangs does not keep it tripped.
  Probe latest_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
