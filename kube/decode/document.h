#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"
#include "kube/model/symbol.h"

// The one way to read JSON and YAML.
namespace berth {

inline constexpr size_t kMaxNesting = 100;
// For an object that an API server holds. The rest is room for the list, event or Federated object
// that it is wrapped in.
inline constexpr size_t kMaxStoredNesting = 90;

struct DocumentState;
struct TreeNode;

// A value in a Document, or the absence of one; null counts as absent. Reading an absent field
// gives zero or empty. Reading one as the wrong type does too, and records an error in the
// document, so a decoder reads straight through and checks once at the end.
class Field {
 public:
  using Member = std::pair<std::string_view, Field>;

  bool present() const { return present_; }
  bool IsBool() const;
  bool IsString() const;
  bool IsList() const;
  bool IsObject() const;
  bool IsScalar() const { return present_ && !IsList() && !IsObject(); }

  Field operator[](std::string_view key) const;
  // The same, but it is no error if this is not an object.
  Field Find(std::string_view key) const { return IsObject() ? (*this)[key] : Absent(); }
  // Whether the key is there, even as null.
  bool Has(std::string_view key) const;
  // As Go finds a struct's field.
  Field AnyCase(std::string_view key) const;
  // Fails unless the key is there and is not an empty string.
  Field Require(std::string_view key) const;

  void ForEach(absl::FunctionRef<void(Field)> visit) const;
  void ForEachMember(absl::FunctionRef<void(std::string_view, Field)> visit) const;
  std::vector<Field> Items() const;
  std::vector<Member> Members() const;
  // The String of each item.
  std::vector<std::string_view> Strings() const;
  size_t ListSize() const;

  // A YAML scalar that only YAML takes for a boolean or a number, such as `no` or 1.10, passes too.
  std::string_view String() const;
  Symbol Name() const { return Symbol(String()); }
  // Any scalar, as it was written.
  std::string Text() const;
  // The same, but a number or a boolean is spelt as in JSON: YAML's 010 is 8.
  std::string CanonicalText() const;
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

  // The line of its key, if it has one. An absent field has its parent's. JSON is on line 1 until
  // it is copied with Document::CopyOf.
  int line() const;
  int value_line() const;
  // The line of the value at `path` (keys and "[n]"), or of the nearest one above it.
  int LineOf(std::span<const std::string> path) const;

  // Records "path: message", unless an error is recorded already.
  void Fail(std::string_view message) const;
  // Runs `read` and returns its first error, with a path from this field, instead of recording it.
  // The error is Unimplemented if it is a value that OneOf does not know.
  absl::Status Isolate(absl::FunctionRef<void()> read) const;

  // Fails if this value is deeper than kMaxStoredNesting.
  absl::Status CheckStoredNesting() const;
  // Fails if an object at any depth has a key twice. YAML is checked as it is read.
  void RefuseRepeatedKeys() const;

 private:
  friend struct FieldAccess;

  // A TreeNode, or simdjson's element.
  struct Handle {
    const void* pointer = nullptr;
    size_t index = 0;
    bool operator==(const Handle&) const = default;
  };

  Field Absent() const;
  void FailUnknown(const std::vector<std::string>& valid) const;

  DocumentState* document_ = nullptr;
  Handle handle_;
  bool in_tree_ = false;
  bool present_ = false;
};

// Holds one value at a time, and the first error in reading it. Its fields last until it is given
// another, even if it is moved. Not thread-safe, unless no read fails.
class Document {
 public:
  Document();
  Document(Document&& other) noexcept;
  Document& operator=(Document&& other) noexcept;
  ~Document();

  // A copy that outlives the value's own document, and knows its lines. JSON has those of `text`,
  // from which it was parsed and which starts on `first_line`.
  static Document CopyOf(const Field& value, std::string_view text = "", int first_line = 1);
  // For a copy of an object: adds a string, unless the key is there.
  void SetDefault(std::string_view key, std::string_view text);

  // JSON. The buffers are kept for the next text.
  absl::StatusOr<Field> Parse(std::string_view text);
  // For what an API server wrote, where one object must not make the others unreadable. Objects and
  // lists deeper than kMaxNesting are read as null.
  absl::StatusOr<Field> ParseAnyDepth(std::string_view text);
  // Whether the last text had any such.
  bool truncated() const;
  // For the YAML reader, which owns what `root` points to. `depth` may be too high.
  Field Borrow(const TreeNode& root, size_t depth = kMaxNesting);

  const Field& root() const;
  Field operator[](std::string_view key) const { return root()[key]; }

  // The first failure since it was given its value, or since ClearError.
  const absl::Status& status() const;
  // Where that was, as keys and list positions from the root.
  const std::vector<std::string>& error_path() const;
  // The same failure as "FILE:LINE: path: cause".
  absl::Status StatusIn(std::string_view file) const;
  void ClearError();

 private:
  // OutOfRange if the text is nested deeper.
  absl::StatusOr<Field> ParseToDepth(std::string_view text, size_t depth);

  std::unique_ptr<DocumentState> state_;
};

}  // namespace berth
