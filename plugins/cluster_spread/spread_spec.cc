#include "plugins/cluster_spread/spread_spec.h"

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "kube/model/labels.h"

namespace berth::spread {

absl::StatusOr<Levels> ParseLevels(std::string_view text) {
  constexpr size_t kMaxLevels = 8;
  Levels levels;
  if (Trim(text).empty()) return levels;
  for (const std::string_view part : Split(text, ",")) {
    const size_t equals = part.find('=');
    const std::string_view key = Trim(part.substr(0, equals));
    if (!IsLabelKey(key)) return Invalid("{} is not a label key", Quoted(key));
    if (std::ranges::any_of(levels, [&](const Level& level) { return level.key == key; })) {
      return Invalid("{} is given twice", Quoted(key));
    }
    if (levels.size() == kMaxLevels) return Invalid("more than {} levels", kMaxLevels);
    Level& level = levels.emplace_back(Symbol(key));
    if (equals == std::string_view::npos) continue;
    const std::string_view limit = Trim(part.substr(equals + 1));
    const int64_t skew = ParseInt(limit).value_or(0);
    if (skew < 1 || skew > std::numeric_limits<int32_t>::max()) {
      return Invalid("the skew of {} must be a whole number from 1, not {}", key, Quoted(limit));
    }
    level.max_skew = skew;
  }
  return levels;
}

std::string FormatLevels(const Levels& levels) {
  std::vector<std::string> parts;
  for (const auto& [key, max_skew] : levels) {
    parts.push_back(max_skew ? fmt::format("{}={}", key, *max_skew) : key.str());
  }
  return Join(parts, ",");
}

}  // namespace berth::spread
