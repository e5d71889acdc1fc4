#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/model/pod.h"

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

// The side of ClusterSpread from which `rebalance` and `compare` learn what it is aiming for.
class LevelSource {
 public:
  virtual ~LevelSource() = default;
  // By the pod's annotation, or else the profile's default.
  virtual absl::StatusOr<Levels> LevelsOf(const Pod& pod) const = 0;
};

}  // namespace berth::spread
