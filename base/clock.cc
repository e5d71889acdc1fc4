#include "base/clock.h"

#include <absl/time/clock.h>

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace berth {

absl::Time SteadyNow() {
  const auto uptime = [] {
    return absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
  };
  static const absl::Time kBoot = absl::Now() - uptime();
  return kBoot + uptime();
}

bool SleepFor(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoMicroseconds(duration),
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace berth
