#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace berth::cel {

// A version by semver.org 2.0.0. It points into its text.
struct Semver {
  std::array<int64_t, 3> numbers{};
  std::vector<std::string_view> pre_release;

  static std::optional<Semver> Parse(std::string_view text);
  std::strong_ordering Compare(const Semver& other) const;
};

}  // namespace berth::cel
