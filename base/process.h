#pragma once

#include <absl/time/time.h>

#include <span>
#include <string>

#include "base/status.h"

namespace berth {

// Runs a program from PATH, with no shell and no standard input, and returns what it printed.
// `environment` holds NAME=value entries that are added to ours. Aborted if a signal ends it.
absl::StatusOr<std::string> RunProgram(std::span<const std::string> argv,
                                       std::span<const std::string> environment,
                                       absl::Duration timeout);

}  // namespace berth
