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

std::string TimeStamp(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", time, absl::UTCTimeZone());
}

bool SleepFor(absl::Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, absl::ToChronoMicroseconds(duration),
                                         [] { return false; });
  return !stop.stop_requested();
}

}  // namespace berth
