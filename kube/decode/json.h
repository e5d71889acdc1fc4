#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"
#include "kube/model/symbol.h"

namespace berth {

inline constexpr size_t kMaxNesting = 100;
// For an object that an API server holds. The rest is room for the list, event or Federated object
// that it is wrapped in.
inline constexpr size_t kMaxStoredNesting = 90;

class JsonDocument;

// A value in a JsonDocument, or the absence of one; null counts as absent. Reading an absent field
// gives zero or empty. Reading one as the wrong type does too, and records an error in the
// document, so a decoder reads straight through and checks once at the end.
class Field {
 public:
  bool present() const { return present_; }
  bool IsString() const;
  bool IsList() const;
  bool IsObject() const;

  Field operator[](std::string_view key) const;
  // As Go finds a struct's field.
  Field AnyCase(std::string_view key) const;
  // Fails unless the key is there and is not an empty string.
  Field Require(std::string_view key) const;

  void ForEach(absl::FunctionRef<void(Field)> visit) const;
  void ForEachMember(absl::FunctionRef<void(std::string_view, Field)> visit) const;
  size_t ListSize() const;

  std::string_view String() const;
  Symbol Name() const { return Symbol(String()); }
  // A string, or a number or boolean as it would be written.
  std::string Text() const;
  bool Bool() const;
  int32_t Int(int32_t absent = 0) const;
  // RFC 3339.
  absl::Time Time(absl::Time absent = absl::InfinitePast()) const;

  template <typename T>
  T OneOf(std::initializer_list<std::pair<std::string_view, T>> choices, T absent) const {
    const std::string_view text = String();
    if (text.empty()) return absent;
    std::vector<std::string> valid;
    for (const auto& [name, value] : choices) {
      if (name == text) return value;
    }
    for (const auto& [name, value] : choices) valid.emplace_back(name);
    FailUnknown(valid);
    return absent;
  }

  std::string ToJson() const;

  // Records "path: message", unless an error is recorded already.
  void Fail(std::string_view message) const;
  // Runs `read` and returns its first error, with a path from this field, instead of recording it.
  // The error is Unimplemented if it is a value that OneOf does not know.
  absl::Status Isolate(absl::FunctionRef<void()> read) const;

  // Fails if this value is deeper than kMaxStoredNesting.
  absl::Status CheckStoredNesting() const;

 private:
  friend class JsonDocument;
  friend struct FieldAccess;

  void FailUnknown(const std::vector<std::string>& valid) const;

  JsonDocument* document_ = nullptr;
  std::array<uint64_t, 2> element_{};  // simdjson's handle; its header is slow to compile.
  bool present_ = false;
};

// Parses one text at a time, and keeps its buffers for the next.
class JsonDocument {
 public:
  JsonDocument();
  ~JsonDocument();

  // The fields last until the next call.
  absl::StatusOr<Field> Parse(std::string_view text);
  // For what an API server wrote, where one object must not make the others unreadable. Objects and
  // lists deeper than kMaxNesting are read as null.
  absl::StatusOr<Field> ParseAnyDepth(std::string_view text);
  // Whether the last text had any such.
  bool truncated() const { return truncated_; }

  // The first failure since Parse or ClearError.
  const absl::Status& status() const { return status_; }
  // Where it was, as keys and list positions from the root.
  const std::vector<std::string>& error_path() const { return error_path_; }
  void ClearError() {
    status_ = absl::OkStatus();
    error_path_.clear();
  }

 private:
  friend class Field;
  struct Parser;

  // OutOfRange if the text is nested deeper.
  absl::StatusOr<Field> ParseToDepth(std::string_view text, size_t depth);

  std::unique_ptr<Parser> parser_;
  Field root_;
  absl::Status status_;
  std::vector<std::string> error_path_;
  bool error_is_unknown_value_ = false;
  bool deep_ = false;  // It may be deeper than kMaxStoredNesting.
  bool truncated_ = false;
};

}  // namespace berth
