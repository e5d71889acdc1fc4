#include "kube/decode/yaml_scalars.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

namespace berth {
namespace {

// YAML 1.1 knows each in lower case, in upper case and capitalised.
bool IsSpellingOfWord(std::string_view text, std::string_view word) {
  if (text.size() != word.size() || absl::ascii_tolower(text[0]) != word[0]) return false;
  return text.substr(1) == word.substr(1) ||
         std::ranges::equal(text, word, {}, {}, absl::ascii_toupper);
}

std::optional<std::string> WordAsJson(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, const char*>, 10> kWords = {{{"true", "true"},
                                                                                {"yes", "true"},
                                                                                {"y", "true"},
                                                                                {"on", "true"},
                                                                                {"false", "false"},
                                                                                {"no", "false"},
                                                                                {"n", "false"},
                                                                                {"off", "false"},
                                                                                {"null", "null"},
                                                                                {"~", "null"}}};
  for (const auto& [word, json] : kWords) {
    if (IsSpellingOfWord(text, word)) return json;
  }
  return std::nullopt;
}

template <typename Number, typename... Base>
std::optional<Number> ParseWhole(std::string_view text, Base... base) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<uint64_t> ParseInItsBase(std::string_view digits) {
  if (digits.size() < 2 || digits[0] != '0') return ParseWhole<uint64_t>(digits, 10);
  switch (absl::ascii_tolower(digits[1])) {
    case 'b':
      return ParseWhole<uint64_t>(digits.substr(2), 2);
    case 'o':
      return ParseWhole<uint64_t>(digits.substr(2), 8);
    case 'x':
      return ParseWhole<uint64_t>(digits.substr(2), 16);
    default:
      return ParseWhole<uint64_t>(digits, 8);
  }
}

std::optional<std::string> NumberAsJson(std::string_view text) {
  std::string digits(text);
  if (text[0] != '.') std::erase(digits, '_');
  if (text[0] == '-' || text[0] == '+') digits.erase(0, 1);
  if (!absl::ascii_isdigit(digits[0]) && digits[0] != '.') return std::nullopt;
  const std::string_view sign = text[0] == '-' ? "-" : "";
  const std::optional<uint64_t> whole = ParseInItsBase(digits);
  if (whole && (sign.empty() || *whole <= uint64_t{1} << 63))
    return fmt::format("{}{}", *whole == 0 ? "" : sign, *whole);
  const std::optional<double> real = ParseWhole<double>(digits);
  return real ? std::optional(fmt::format("{}{}", *real == 0 ? "" : sign, *real)) : std::nullopt;
}

}  // namespace

std::optional<std::string> PlainScalarAsJson(std::string_view text) {
  if (text.empty()) return "null";
  const char first = text[0];
  if (absl::ascii_isdigit(first) || first == '-' || first == '+' || first == '.')
    return NumberAsJson(text);
  return text.size() <= 5 ? WordAsJson(text) : std::nullopt;
}

}  // namespace berth
