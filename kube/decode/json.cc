#include "kube/decode/json.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "base/text.h"

namespace berth {

using Element = simdjson::dom::element;

struct FieldAccess {
  static Element Get(const Field& field) { return std::bit_cast<Element>(field.element_); }

  static Field Make(JsonDocument* document, Element element) {
    Field field;
    field.document_ = document;
    field.element_ = std::bit_cast<decltype(field.element_)>(element);
    field.present_ = !element.is_null();
    return field;
  }

  // Paths are wanted only on failure, so they are searched for then and not carried along.
  static bool FindPath(const Field& from, const Field& target, std::vector<std::string>& path) {
    bool found = from.element_ == target.element_;
    const auto descend = [&](std::string step, const Field& child) {
      if (found) return;
      path.push_back(std::move(step));
      found = FindPath(child, target, path);
      if (!found) path.pop_back();
    };
    if (from.IsObject()) {
      from.ForEachMember(
          [&](std::string_view key, Field child) { descend(std::string(key), child); });
    } else if (from.IsList()) {
      size_t position = 0;
      from.ForEach([&](Field child) { descend(fmt::format("[{}]", position++), child); });
    }
    return found;
  }
};

namespace {

std::string_view TypeName(Element element) {
  if (element.is_object()) return "an object";
  if (element.is_array()) return "a list";
  if (element.is_string()) return "a string";
  return element.is_bool() ? "a boolean" : "a number";
}

// For a string where a number or a boolean is wanted. YAML's 3.0, 010 and yes are such strings.
std::string AboutString(std::string_view text, bool boolean_wanted) {
  const std::optional<int64_t> number = ParseInt(text);
  const bool only_quoted = boolean_wanted ? text == "true" || text == "false"
                                          : number && std::to_string(*number) == text;
  return fmt::format(": {}{}", Quoted(text), only_quoted ? "; remove the quotes" : "");
}

// False for an absent field too, but only the wrong type is an error.
template <typename T>
bool Read(const Field& field, std::string_view wanted, T& out) {
  if (!field.present()) return false;
  const Element element = FieldAccess::Get(field);
  if (element.get(out) == simdjson::SUCCESS) return true;
  std::string message = fmt::format("must be {}, not {}", wanted, TypeName(element));
  if (std::is_arithmetic_v<T> && element.is_string())
    message += AboutString(element.get_string().value_unsafe(), std::is_same_v<T, bool>);
  field.Fail(message);
  return false;
}

// As simdjson counts: an empty object or list adds no level.
bool IsDeeperThan(const Field& value, size_t levels) {
  bool deeper = false;
  const auto descend = [&](const Field& child) {
    deeper = deeper || levels == 0 || IsDeeperThan(child, levels - 1);
  };
  if (value.IsList()) value.ForEach([&](Field item) { descend(item); });
  if (value.IsObject()) value.ForEachMember([&](std::string_view, Field inner) { descend(inner); });
  return deeper;
}

// With null for each object or list that is deeper than kMaxNesting.
std::string WithoutDeepValues(std::string_view json) {
  std::string kept;
  size_t depth = 0;
  bool in_string = false;
  bool escaped = false;
  for (const char c : json) {
    const size_t before = depth;
    if (in_string) {
      in_string = escaped || c != '"';
      escaped = !escaped && c == '\\';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && depth > 0) {
      --depth;
    }
    if (before > kMaxNesting) continue;
    if (depth > kMaxNesting) {
      kept += "null";
    } else {
      kept += c;
    }
  }
  return kept;
}

}  // namespace

bool Field::IsString() const { return present_ && FieldAccess::Get(*this).is_string(); }
bool Field::IsList() const { return present_ && FieldAccess::Get(*this).is_array(); }
bool Field::IsObject() const { return present_ && FieldAccess::Get(*this).is_object(); }

Field Field::operator[](std::string_view key) const {
  simdjson::dom::object object;
  Element child;
  if (Read(*this, "an object", object) && object[key].get(child) == simdjson::SUCCESS) {
    return FieldAccess::Make(document_, child);
  }
  Field absent = *this;  // It keeps its parent's element, which is where errors then point.
  absent.present_ = false;
  return absent;
}

Field Field::AnyCase(std::string_view key) const {
  Field found = (*this)[key];
  if (found.present()) return found;
  ForEachMember([&](std::string_view name, Field value) {
    if (EqualsIgnoringCase(name, key)) found = value;
  });
  return found;
}

Field Field::Require(std::string_view key) const {
  const Field child = (*this)[key];
  if (!child.present() || (child.IsString() && child.String().empty())) {
    Fail(fmt::format("{} is missing", key));
  }
  return child;
}

void Field::ForEach(absl::FunctionRef<void(Field)> visit) const {
  simdjson::dom::array list;
  if (!Read(*this, "a list", list)) return;
  for (const Element item : list) visit(FieldAccess::Make(document_, item));
}

void Field::ForEachMember(absl::FunctionRef<void(std::string_view, Field)> visit) const {
  simdjson::dom::object object;
  if (!Read(*this, "an object", object)) return;
  for (const auto [key, value] : object) visit(key, FieldAccess::Make(document_, value));
}

size_t Field::ListSize() const {
  simdjson::dom::array list;
  return Read(*this, "a list", list) ? list.size() : 0;
}

std::string_view Field::String() const {
  std::string_view text;
  return Read(*this, "a string", text) ? text : std::string_view();
}

std::string Field::Text() const {
  if (!present_ || IsString() || IsList() || IsObject()) return std::string(String());
  const Element element = FieldAccess::Get(*this);
  if (element.type() != simdjson::dom::element_type::DOUBLE) return ToJson();
  return fmt::format("{}", element.get_double().value_unsafe());
}

bool Field::Bool() const {
  bool value = false;
  return Read(*this, "true or false", value) && value;
}

int32_t Field::Int(int32_t absent) const {
  double value = 0;
  if (!Read(*this, "a whole number", value)) return absent;
  if (value != std::floor(value) || value < std::numeric_limits<int32_t>::min() ||
      value > std::numeric_limits<int32_t>::max()) {
    Fail(fmt::format("{} is not a whole number of 32 bits", value));
    return absent;
  }
  return static_cast<int32_t>(value);
}

absl::Time Field::Time(absl::Time absent) const {
  const std::string_view text = String();
  if (text.empty()) return absent;
  absl::Time time;
  if (absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr)) return time;
  Fail(fmt::format("{} is not a time such as 2025-01-31T12:00:00Z", Quoted(text)));
  return absent;
}

std::string Field::ToJson() const {
  return present_ ? simdjson::minify(FieldAccess::Get(*this)) : "null";
}

void Field::Fail(std::string_view message) const {
  if (!document_->status_.ok()) return;
  document_->error_is_unknown_value_ = false;
  std::vector<std::string>& steps = document_->error_path_;
  FieldAccess::FindPath(document_->root_, *this, steps);
  std::string path;
  for (const std::string& step : steps) {
    if (!path.empty() && !step.starts_with('[')) path += '.';
    path += Printable(step);
  }
  document_->status_ = path.empty() ? Invalid("{}", message) : Invalid("{}: {}", path, message);
}

void Field::FailUnknown(const std::vector<std::string>& valid) const {
  if (!document_->status_.ok()) return;
  Fail(UnknownName("value", String(), valid));
  document_->error_is_unknown_value_ = true;
}

absl::Status Field::Isolate(absl::FunctionRef<void()> read) const {
  JsonDocument& document = *document_;
  const Field root = std::exchange(document.root_, *this);
  absl::Status earlier = std::exchange(document.status_, {});
  std::vector<std::string> earlier_path = std::exchange(document.error_path_, {});
  const bool earlier_unknown = std::exchange(document.error_is_unknown_value_, false);
  read();
  document.root_ = root;
  document.error_path_ = std::move(earlier_path);
  const absl::Status status = std::exchange(document.status_, std::move(earlier));
  return std::exchange(document.error_is_unknown_value_, earlier_unknown)
             ? absl::UnimplementedError(status.message())
             : status;
}

absl::Status Field::CheckStoredNesting() const {
  if (!present_ || !document_->deep_ || !IsDeeperThan(*this, kMaxStoredNesting))
    return absl::OkStatus();
  return Invalid("nested more than {} deep", kMaxStoredNesting);
}

struct JsonDocument::Parser {
  simdjson::dom::parser dom;
};

JsonDocument::JsonDocument() : parser_(std::make_unique<Parser>()) {}
JsonDocument::~JsonDocument() = default;

absl::StatusOr<Field> JsonDocument::Parse(std::string_view text) {
  absl::StatusOr<Field> root = ParseToDepth(text, kMaxNesting);
  if (absl::IsOutOfRange(root.status())) return Invalid("{}", Message(root.status()));
  return root;
}

absl::StatusOr<Field> JsonDocument::ParseAnyDepth(std::string_view text) {
  // The parser's own limit spares a usual text any measuring of its objects.
  absl::StatusOr<Field> root = ParseToDepth(text, kMaxStoredNesting);
  if (!absl::IsOutOfRange(root.status())) return root;
  const std::string shallow = WithoutDeepValues(text);
  root = Parse(shallow);
  truncated_ = shallow != text;
  return root;
}

absl::StatusOr<Field> JsonDocument::ParseToDepth(std::string_view text, size_t depth) {
  ClearError();
  deep_ = depth > kMaxStoredNesting;
  truncated_ = false;
  simdjson::dom::parser& dom = parser_->dom;
  simdjson::error_code error = simdjson::SUCCESS;
  if (dom.capacity() == 0 || dom.capacity() < text.size() || dom.max_depth() != depth + 1) {
    error = dom.allocate(std::max(dom.capacity(), text.size() + 1), depth + 1);
  }
  Element root;
  if (error == simdjson::SUCCESS) error = dom.parse(text.data(), text.size()).get(root);
  if (error == simdjson::DEPTH_ERROR)
    return absl::OutOfRangeError(fmt::format("nested more than {} deep", depth));
  if (error != simdjson::SUCCESS) return Invalid("not JSON: {}", simdjson::error_message(error));
  root_ = FieldAccess::Make(this, root);
  return root_;
}

}  // namespace berth
