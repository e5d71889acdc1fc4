#include "kube/cel/semver.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"

namespace berth::cel {
namespace {

bool IsIdentifier(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
}
bool IsDigits(std::string_view text) { return std::ranges::all_of(text, absl::ascii_isdigit); }
bool HasLeadingZero(std::string_view text) {
  return text.size() > 1 && text[0] == '0' && IsDigits(text);
}

// Removes the mark and what follows it from `text`, and returns the parts of that.
std::vector<std::string_view> CutParts(std::string_view& text, char mark) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return {};
  return Split(std::exchange(text, text.substr(0, at)).substr(at + 1), ".");
}

}  // namespace

std::optional<Semver> Semver::Parse(std::string_view text) {
  const std::vector<std::string_view> build = CutParts(text, '+');
  Semver version{.pre_release = CutParts(text, '-')};
  const std::vector<std::string_view> core = Split(text, ".");
  if (core.size() != version.numbers.size() || !std::ranges::all_of(build, IsIdentifier) ||
      !std::ranges::all_of(version.pre_release, IsIdentifier) ||
      std::ranges::any_of(version.pre_release, HasLeadingZero))
    return std::nullopt;
  for (size_t i = 0; i < core.size(); ++i) {
    if (!IsDigits(core[i]) || HasLeadingZero(core[i]) || !ParseInt(core[i])) return std::nullopt;
    version.numbers[i] = *ParseInt(core[i]);
  }
  return version;
}

std::strong_ordering Semver::Compare(const Semver& other) const {
  // A release comes after its pre-releases, and a word after any number.
  const auto order = std::pair(numbers, pre_release.empty()) <=>
                     std::pair(other.numbers, other.pre_release.empty());
  if (std::is_neq(order)) return order;
  const auto rank = [](std::string_view part) {
    return std::tuple(!IsDigits(part), IsDigits(part) ? part.size() : 0, part);
  };
  return std::lexicographical_compare_three_way(
      pre_release.begin(), pre_release.end(), other.pre_release.begin(), other.pre_release.end(),
      [&](std::string_view a, std::string_view b) { return rank(a) <=> rank(b); });
}

}  // namespace berth::cel
