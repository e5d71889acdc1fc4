#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/status.h"

namespace berth {

// Keeps callers from waiting on a service that is hung or dead. Once tripped it fails them at once,
// and tries one of their calls now and then on a thread of its own, until one gets an answer.
// Thread-safe.
class Breaker {
 public:
  // Returns whether the service answered. It must end soon after `stop`.
  using Trial = std::function<bool(const std::stop_token& stop)>;

  // The fault that tripped it, or OK if the caller may go ahead.
  absl::Status Admit(const Trial& trial);
  void Trip(absl::Status fault, Trial trial);

 private:
  void TryUntilAnswered(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any tripped_;
  absl::Status fault_;
  Trial latest_;  // So that one call which always hangs does not keep it tripped.
  std::jthread thread_;
};

}  // namespace berth
