#include "kube/model/quantity.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <string>

#include "base/text.h"

namespace berth {
namespace {

constexpr int64_t kMaxUnits = std::numeric_limits<int64_t>::max();

struct Scale {
  int64_t tens = 0;
  int kibis = 0;  // Powers of 1024.
};

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (suffix.size() == 1) {
    const size_t step = std::string_view("num kMGTPE").find(suffix[0]);
    if (step == std::string_view::npos || suffix == " ") return std::nullopt;
    return Scale{.tens = 3 * (static_cast<int64_t>(step) - 3)};
  }
  if (suffix.size() == 2 && suffix[1] == 'i') {
    const size_t step = std::string_view("KMGTPE").find(suffix[0]);
    if (step == std::string_view::npos) return std::nullopt;
    return Scale{.kibis = static_cast<int>(step) + 1};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  suffix.remove_prefix(suffix[1] == '+' && !suffix.substr(2).starts_with('-') ? 2 : 1);
  const std::optional<int64_t> exponent = ParseInt(suffix);
  if (!exponent) return std::nullopt;
  constexpr int64_t kBeyondAnyText = int64_t{1} << 40;
  return Scale{.tens = std::clamp(*exponent, -kBeyondAnyText, kBeyondAnyText)};
}

std::string_view TakeDigits(std::string_view& text) {
  const size_t count = std::ranges::find_if_not(text, absl::ascii_isdigit) - text.begin();
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

// Long multiplication keeps every digit, so that rounding is exact at any length.
void MultiplyBy1024(std::string& digits) {
  int carry = 0;
  for (size_t i = digits.size(); i-- > 0;) {
    carry += (digits[i] - '0') * 1024;
    digits[i] = static_cast<char>('0' + carry % 10);
    carry /= 10;
  }
  digits.insert(0, std::to_string(carry));
}

// digits x 10^tens, rounded up. Stops growing once it is past every Quantity.
absl::int128 ScaleUp(std::string_view digits, int64_t tens) {
  const absl::int128 limit = absl::int128{kMaxUnits} * 1000;
  const auto size = static_cast<int64_t>(digits.size());
  const auto kept = static_cast<size_t>(std::clamp<int64_t>(size + tens, 0, size));
  absl::int128 value = 0;
  for (const char digit : digits.substr(0, kept))
    value = std::min(value * 10 + (digit - '0'), limit);
  for (; tens > 0 && value != 0 && value < limit; --tens) value *= 10;
  return digits.find_first_not_of('0', kept) == std::string_view::npos ? value : value + 1;
}

}  // namespace

Quantity Quantity::FromMilli(absl::int128 milli) {
  const absl::int128 limit = absl::int128{kMaxUnits} * 1000;
  Quantity quantity;
  quantity.milli_ = std::clamp(milli, -limit, limit);
  return quantity;
}

absl::StatusOr<Quantity> Quantity::Parse(std::string_view text) {
  std::string_view rest = Trim(text);
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) rest.remove_prefix(1);
  std::string digits(TakeDigits(rest));
  std::string_view fraction;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    fraction = TakeDigits(rest);
  }
  digits += fraction;
  const std::optional<Scale> scale = ParseSuffix(rest);
  if (digits.empty() || !scale) {
    return Invalid("{} is not a quantity such as 500m, 2 or 1.5Gi", Quoted(text));
  }
  for (int i = 0; i < scale->kibis; ++i) MultiplyBy1024(digits);
  const absl::int128 milli = ScaleUp(digits, scale->tens + 3 - std::ssize(fraction));
  return FromMilli(negative ? -milli : milli);
}

int64_t Quantity::Milli() const {
  return static_cast<int64_t>(std::clamp<absl::int128>(milli_, -kMaxUnits, kMaxUnits));
}

int64_t Quantity::Units() const {
  return static_cast<int64_t>((milli_ + (milli_ < 0 ? -999 : 999)) / 1000);
}

}  // namespace berth
