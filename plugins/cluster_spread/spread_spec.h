#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/model/symbol.h"

namespace berth::spread {

struct Level {
  Symbol key;                       // A node label.
  std::optional<int64_t> max_skew;  // Unset for a preference.
  bool operator==(const Level&) const = default;
};

// Widest first.
using Levels = std::vector<Level>;

// "topology.kubernetes.io/zone=1,kubernetes.io/hostname". Empty text gives no levels.
absl::StatusOr<Levels> ParseLevels(std::string_view text);
std::string FormatLevels(const Levels& levels);

}  // namespace berth::spread
