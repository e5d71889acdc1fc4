#pragma once

#include <absl/time/time.h>

#include <span>
#include <stop_token>
#include <string>

#include "base/status.h"

namespace berth {

// Runs a program from PATH, with no shell and no standard input, and returns what it printed.
// `environment` holds NAME=value entries that are added to ours. Aborted if a signal ends it.
// It is killed at the timeout, or on `stop`.
absl::StatusOr<std::string> RunProgram(std::span<const std::string> argv,
                                       std::span<const std::string> environment,
                                       absl::Duration timeout, const std::stop_token& stop = {});

}  // namespace berth
