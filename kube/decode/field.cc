#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "kube/decode/document_state.h"
#include "kube/decode/yaml_scalars.h"

namespace berth {
namespace {

using ValueType = TreeNode::Type;

ValueType TypeOf(const Field& field) {
  if (!field.present()) return ValueType::kNull;
  if (const TreeNode* node = FieldAccess::NodeOf(field)) return node->type;
  switch (FieldAccess::ElementOf(field).type()) {
    case simdjson::dom::element_type::OBJECT:
      return ValueType::kObject;
    case simdjson::dom::element_type::ARRAY:
      return ValueType::kList;
    case simdjson::dom::element_type::STRING:
      return ValueType::kString;
    case simdjson::dom::element_type::BOOL:
      return ValueType::kBool;
    default:
      return ValueType::kNumber;
  }
}

std::string_view TypeName(ValueType type) {
  if (type == ValueType::kObject) return "an object";
  if (type == ValueType::kList) return "a list";
  if (type == ValueType::kString) return "a string";
  return type == ValueType::kBool ? "a boolean" : "a number";
}

void FailType(const Field& field, ValueType wanted, std::string_view wanted_name) {
  std::string message = fmt::format("must be {}, not {}", wanted_name, TypeName(TypeOf(field)));
  if (field.IsString() && (wanted == ValueType::kBool || wanted == ValueType::kNumber)) {
    const std::string_view text = field.String();
    const std::optional<int64_t> number = ParseInt(text);
    const bool only_quoted = wanted == ValueType::kBool ? text == "true" || text == "false"
                                                        : number && std::to_string(*number) == text;
    message += fmt::format(": {}{}", Quoted(text), only_quoted ? "; remove the quotes" : "");
  }
  field.Fail(message);
}

// False for an absent field too, but only the wrong type is an error.
bool ExpectType(const Field& field, ValueType wanted, std::string_view wanted_name) {
  const ValueType type = TypeOf(field);
  if (type != wanted && type != ValueType::kNull) FailType(field, wanted, wanted_name);
  return type == wanted;
}

// Paths are wanted only on failure, so they are searched for then and not carried along.
bool FindPath(const Field& from, const Field& target, std::vector<std::string>& path) {
  bool found = FieldAccess::AreSame(from, target);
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

void AppendJson(std::string& out, const TreeNode& node) {
  if (node.type == ValueType::kString) {
    AppendJsonString(out, node.text);
  } else if (node.type == ValueType::kList || node.type == ValueType::kObject) {
    const bool is_list = node.type == ValueType::kList;
    out += is_list ? '[' : '{';
    for (const TreeNode& child : node.children()) {
      if (&child != node.first_child) out += ',';
      if (!is_list) {
        AppendJsonString(out, child.key);
        out += ':';
      }
      AppendJson(out, child);
    }
    out += is_list ? ']' : '}';
  } else {
    out += PlainScalarAsJson(node.text).value_or("null");
  }
}

}  // namespace

bool Field::IsBool() const { return TypeOf(*this) == ValueType::kBool; }
bool Field::IsString() const { return TypeOf(*this) == ValueType::kString; }
bool Field::IsList() const { return TypeOf(*this) == ValueType::kList; }
bool Field::IsObject() const { return TypeOf(*this) == ValueType::kObject; }

// It keeps its parent's handle, which is where errors then point.
Field Field::Absent() const {
  Field absent = *this;
  absent.present_ = false;
  return absent;
}

Field Field::operator[](std::string_view key) const {
  if (!ExpectType(*this, ValueType::kObject, "an object")) return Absent();
  if (const TreeNode* node = FieldAccess::NodeOf(*this)) {
    const std::span<const TreeNode> members = node->children();
    const auto found = std::ranges::find(members, key, &TreeNode::key);
    return found != members.end() ? FieldAccess::Make(document_, *found) : Absent();
  }
  simdjson::dom::element child;
  const bool found = FieldAccess::ElementOf(*this).at_key(key).get(child) == simdjson::SUCCESS;
  return found ? FieldAccess::Make(document_, child) : Absent();
}

bool Field::Has(std::string_view key) const { return Find(key).handle_ != handle_; }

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
  if (!ExpectType(*this, ValueType::kList, "a list")) return;
  if (const TreeNode* node = FieldAccess::NodeOf(*this)) {
    for (const TreeNode& item : node->children()) visit(FieldAccess::Make(document_, item));
    return;
  }
  const simdjson::dom::array list = FieldAccess::ElementOf(*this).get_array().value_unsafe();
  for (const simdjson::dom::element item : list) visit(FieldAccess::Make(document_, item));
}

void Field::ForEachMember(absl::FunctionRef<void(std::string_view, Field)> visit) const {
  if (!ExpectType(*this, ValueType::kObject, "an object")) return;
  if (const TreeNode* node = FieldAccess::NodeOf(*this)) {
    for (const TreeNode& member : node->children())
      visit(member.key, FieldAccess::Make(document_, member));
    return;
  }
  const simdjson::dom::object object = FieldAccess::ElementOf(*this).get_object().value_unsafe();
  for (const auto [key, value] : object) visit(key, FieldAccess::Make(document_, value));
}

std::vector<Field> Field::Items() const {
  std::vector<Field> items;
  ForEach([&](Field item) { items.push_back(item); });
  return items;
}

std::vector<std::string_view> Field::Strings() const {
  std::vector<std::string_view> strings;
  strings.reserve(ListSize());
  if (!IsList() || in_tree_) {
    ForEach([&](Field item) { strings.push_back(item.String()); });
    return strings;
  }
  // Without a Field for each, since a Filter has thousands.
  const simdjson::dom::array list = FieldAccess::ElementOf(*this).get_array().value_unsafe();
  for (const simdjson::dom::element item : list) {
    strings.push_back(item.is_string() ? item.get_string().value_unsafe()
                                       : FieldAccess::Make(document_, item).String());
  }
  return strings;
}

std::vector<Field::Member> Field::Members() const {
  std::vector<Member> members;
  ForEachMember([&](std::string_view key, Field value) { members.emplace_back(key, value); });
  return members;
}

size_t Field::ListSize() const {
  if (!ExpectType(*this, ValueType::kList, "a list")) return 0;
  const TreeNode* node = FieldAccess::NodeOf(*this);
  return node != nullptr ? node->child_count
                         : FieldAccess::ElementOf(*this).get_array().value_unsafe().size();
}

std::string_view Field::String() const {
  const TreeNode* node = FieldAccess::NodeOf(*this);
  if (node != nullptr && IsScalar() && (IsString() || ToJson() != node->text)) return node->text;
  if (!ExpectType(*this, ValueType::kString, "a string")) return {};
  return FieldAccess::ElementOf(*this).get_string().value_unsafe();
}

std::string Field::Text() const {
  if (!IsScalar() || IsString()) return std::string(String());
  if (const TreeNode* node = FieldAccess::NodeOf(*this)) return std::string(node->text);
  const simdjson::dom::element element = FieldAccess::ElementOf(*this);
  if (element.type() != simdjson::dom::element_type::DOUBLE) return ToJson();
  return fmt::format("{}", element.get_double().value_unsafe());
}

std::string Field::CanonicalText() const {
  return in_tree_ && IsScalar() && !IsString() ? ToJson() : Text();
}

bool Field::Bool() const {
  if (!ExpectType(*this, ValueType::kBool, "true or false")) return false;
  return in_tree_ ? ToJson() == "true" : FieldAccess::ElementOf(*this).get_bool().value_unsafe();
}

int32_t Field::Int(int32_t absent) const {
  if (!ExpectType(*this, ValueType::kNumber, "a whole number")) return absent;
  double value = 0;
  if (!in_tree_) {
    value = FieldAccess::ElementOf(*this).get_double().value_unsafe();
  } else if (!absl::SimpleAtod(ToJson(), &value)) {
    return absent;
  }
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
  if (!present_) return "null";
  if (!in_tree_) return simdjson::minify(FieldAccess::ElementOf(*this));
  std::string json;
  AppendJson(json, *FieldAccess::NodeOf(*this));
  return json;
}

int Field::line() const {
  const TreeNode* node = FieldAccess::NodeOf(*this);
  return node != nullptr && node->key_line > 0 ? node->key_line : value_line();
}

int Field::value_line() const { return in_tree_ ? FieldAccess::NodeOf(*this)->line : 1; }

int Field::LineOf(std::span<const std::string> path) const {
  if (path.empty()) return line();
  const std::string& step = path.front();
  if (!IsList()) return Has(step) ? Find(step).LineOf(path.subspan(1)) : value_line();
  const std::vector<Field> items = Items();
  for (size_t i = 0; i < items.size(); ++i) {
    if (step == fmt::format("[{}]", i)) return items[i].LineOf(path.subspan(1));
  }
  return value_line();
}

void Field::Fail(std::string_view message) const {
  if (!document_->status.ok()) return;
  document_->error_is_unknown_value = false;
  std::vector<std::string>& steps = document_->error_path;
  FindPath(document_->root, *this, steps);
  std::string path;
  for (const std::string& step : steps) {
    if (!path.empty() && !step.starts_with('[')) path += '.';
    path += Printable(step);
  }
  document_->status = path.empty() ? Invalid("{}", message) : Invalid("{}: {}", path, message);
}

void Field::FailUnknown(const std::vector<std::string>& valid) const {
  if (!document_->status.ok()) return;
  Fail(UnknownName("value", String(), valid));
  document_->error_is_unknown_value = true;
}

absl::Status Field::Isolate(absl::FunctionRef<void()> read) const {
  DocumentState& document = *document_;
  const Field root = std::exchange(document.root, *this);
  absl::Status earlier = std::exchange(document.status, {});
  std::vector<std::string> earlier_path = std::exchange(document.error_path, {});
  const bool earlier_unknown = std::exchange(document.error_is_unknown_value, false);
  read();
  document.root = root;
  document.error_path = std::move(earlier_path);
  const absl::Status status = std::exchange(document.status, std::move(earlier));
  return std::exchange(document.error_is_unknown_value, earlier_unknown)
             ? absl::UnimplementedError(status.message())
             : status;
}

absl::Status Field::CheckStoredNesting() const {
  if (!present_ || !document_->deep || !IsDeeperThan(*this, kMaxStoredNesting))
    return absl::OkStatus();
  return Invalid("nested more than {} deep", kMaxStoredNesting);
}

void Field::RefuseRepeatedKeys() const {
  if (IsList()) ForEach([](Field item) { item.RefuseRepeatedKeys(); });
  if (!IsObject()) return;
  std::vector<std::string_view> keys;
  ForEachMember([&](std::string_view key, Field inner) {
    keys.push_back(key);
    inner.RefuseRepeatedKeys();
  });
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end())
    Fail(fmt::format("the key {} is given twice", Quoted(*twice)));
}

}  // namespace berth
