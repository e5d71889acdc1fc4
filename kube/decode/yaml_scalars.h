#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth {

// The null, boolean or number that kubectl reads in a YAML scalar without quotes, as JSON: `yes` is
// true, and 0644 is 420. Unset if it is a string.
std::optional<std::string> PlainScalarAsJson(std::string_view text);

}  // namespace berth
