#pragma once

#include <absl/time/time.h>

#include <functional>
#include <stop_token>
#include <string>

namespace berth {

using Clock = std::function<absl::Time()>;

// The time of day, advancing steadily even if the system's clock is stepped.
absl::Time SteadyNow();

// RFC 3339 in UTC, to the millisecond.
std::string TimeStamp(absl::Time time = SteadyNow());

// Returns false if it was cut short by `stop`.
bool SleepFor(absl::Duration duration, const std::stop_token& stop);

}  // namespace berth
