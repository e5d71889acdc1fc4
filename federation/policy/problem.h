#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace berth::federation {

struct Place {
  std::string file;
  int line = 0;

  auto operator<=>(const Place&) const = default;
};

enum class Severity : uint8_t {
  kWarning,
  kError,    // The policy has a meaning, but surely not the one intended.
  kUnusable  // It has none, so nothing is planned from it.
};

// What lint reports. A message says what is wrong, and then what to do.
struct Problem {
  Place place;
  std::string_view rule;
  Severity severity = Severity::kError;
  std::string message;

  auto operator<=>(const Problem&) const = default;
};

using Problems = std::vector<Problem>;

// Orders them by file and line, and drops repeats.
void Tidy(Problems& problems);
// A line for each problem that is kUnusable.
absl::Status UnusableAsError(Problems problems);

}  // namespace berth::federation
