#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#ifndef BERTH_NO_LEGACY_NAMES
#include "sdk/compat.h"
#endif

namespace berth {

inline std::string Message(const absl::Status& status) { return std::string(status.message()); }

template <typename... Args>
absl::Status Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Args>(args)...));
}

// The same failure, as "place: message".
inline absl::Status Within(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), fmt::format("{}: {}", place, Message(status))};
}

template <typename T>
absl::StatusOr<T> Within(std::string_view place, absl::StatusOr<T> result) {
  if (result.ok()) return result;
  return Within(place, result.status());
}

}  // namespace berth

#define BERTH_CONCAT_TOKENS(a, b) a##b
#define BERTH_CONCAT(a, b) BERTH_CONCAT_TOKENS(a, b)

#define BERTH_RETURN_IF_ERROR(expression)                                   \
  do {                                                                      \
    if (absl::Status failure = (expression); !failure.ok()) return failure; \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define BERTH_ASSIGN_OR_RETURN_VIA(result, target, expression) \
  auto result = (expression);                                  \
  if (!result.ok()) return result.status();                    \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define BERTH_ASSIGN_OR_RETURN(target, expression) \
  BERTH_ASSIGN_OR_RETURN_VIA(BERTH_CONCAT(result_, __LINE__), target, expression)
