#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ostream>

#include "base/status.h"
#include "kube/model/symbol.h"

// Matchers for absl::Status and absl::StatusOr.
namespace berth {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

MATCHER_P(IsOkAndHolds, value, "") {
  if (!arg.ok()) {
    *result_listener << arg.status();
    return false;
  }
  *result_listener << "which holds " << testing::PrintToString(*arg) << " ";
  return testing::ExplainMatchResult(value, *arg, result_listener);
}

MATCHER_P2(StatusIs, code, message, "") {
  *result_listener << StatusOf(arg);
  return testing::Value(StatusOf(arg).code(), code) &&
         testing::Value(Message(StatusOf(arg)), message);
}

// Any failure whose message holds `text`.
MATCHER_P(FailsWith, text, "") {
  *result_listener << StatusOf(arg);
  return !StatusOf(arg).ok() && Message(StatusOf(arg)).find(text) != std::string::npos;
}

inline void PrintTo(const Symbol& symbol, std::ostream* out) {
  *out << '"' << symbol.view() << '"';
}

}  // namespace berth
