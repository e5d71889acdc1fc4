#include "federation/policy/cursor.h"

#include <algorithm>

#include "base/text.h"
#include "kube/decode/json_tree.h"
#include "kube/model/object.h"

namespace berth::federation {
namespace {

std::vector<std::string> Words(std::string_view text) {
  const std::vector<std::string_view> words = Split(text, " ");
  return {words.begin(), words.end()};
}

}  // namespace

std::shared_ptr<const Document> Document::FromJson(std::string_view kind,
                                                   std::string_view api_version,
                                                   const Field& object) {
  const ObjectKey key{object["metadata"]["namespace"].Name(), object["metadata"]["name"].Name()};
  auto document = std::make_shared<Document>(
      Document{fmt::format("{} {}", kind, key.ToString()), 0, TreeOf(object)});
  document->SupplyType(kind, api_version);
  return document;
}

void Document::SupplyType(std::string_view kind, std::string_view api_version) {
  for (const auto& [key, value] : {std::pair("apiVersion", api_version), {"kind", kind}}) {
    if (yaml.Find(key) != nullptr) continue;
    yaml.members.push_back({key, yaml.line,
                            std::make_shared<YamlNode>(
                                YamlNode{YamlNode::Type::kQuoted, yaml.line, std::string(value)})});
  }
}

Cursor Cursor::Child(const YamlNode* node, int line, std::string_view step) const {
  Cursor child = *this;
  child.node_ = node;
  child.line_ = line;
  child.path_ +=
      path_.empty() || step.starts_with('[') ? std::string(step) : fmt::format(".{}", step);
  return child;
}

Cursor Cursor::operator[](std::string_view key) const {
  if (present() && !IsMap()) Reject("must be a map");
  for (const YamlNode::Member& member :
       IsMap() ? node_->members : std::span<const YamlNode::Member>()) {
    if (member.key == key) return Child(member.value.get(), member.line, key);
  }
  return Child(nullptr, line_, key);
}

Cursor Cursor::Require(std::string_view key) const {
  Cursor child = (*this)[key];
  const bool blank = !child.present() || (child.node_->IsScalar() && child.node_->text.empty());
  // If this one is absent too, that has been said.
  if (blank && IsMap()) child.Report("missing-field", Severity::kUnusable, "is missing; add it");
  return child;
}

std::vector<Cursor> Cursor::Items() const {
  std::vector<Cursor> items;
  if (present() && !IsList()) Reject("must be a list");
  for (const YamlPtr& item : IsList() ? node_->items : std::span<const YamlPtr>()) {
    items.push_back(Child(item.get(), item->line, fmt::format("[{}]", items.size())));
    if (!items.back().present()) items.back().Reject("must not be empty");
  }
  return items;
}

std::vector<std::pair<std::string, Cursor>> Cursor::Members() const {
  std::vector<std::pair<std::string, Cursor>> members;
  if (present() && !IsMap()) Reject("must be a map");
  for (const auto& [key, line, value] :
       IsMap() ? node_->members : std::span<const YamlNode::Member>()) {
    members.emplace_back(key, Child(value.get(), line, key));
  }
  return members;
}

void Cursor::Expect(std::string_view known, std::string_view unhonoured) const {
  for (const auto& [key, value] : Members()) {
    if (std::ranges::count(Split(known, " "), key) > 0) continue;
    if (std::ranges::count(Split(unhonoured, " "), key) > 0) {
      value.NoteUnhonoured();
    } else {
      value.Report("unknown-field", Severity::kUnusable, UnknownName("field", key, Words(known)));
    }
  }
}

std::string Cursor::Text() const {
  if (present() && !node_->IsScalar()) Reject("must be a single value");
  return present() ? node_->text : "";
}

std::vector<Symbol> Cursor::Names() const {
  std::vector<Symbol> names;
  for (const Cursor& item : Items()) names.push_back(item.Name());
  return names;
}

bool Cursor::Bool(bool absent) const {
  if (!present()) return absent;
  const std::string text = Text();
  if (EqualsIgnoringCase(text, "true") || EqualsIgnoringCase(text, "false"))
    return EqualsIgnoringCase(text, "true");
  Reject(fmt::format("must be true or false, not {}", Quoted(text)));
  return absent;
}

std::optional<int64_t> Cursor::Int(int64_t least, int64_t most) const {
  if (!present()) return std::nullopt;
  const std::optional<int64_t> value = ParseInt(Text());
  if (value && *value >= least && *value <= most) return value;
  if (value && *value < least) {
    Reject(fmt::format("is {}{}; make it {} or more", *value,
                       *value < 0 ? ", which is negative" : "", least));
  } else {
    Reject(
        fmt::format("must be a whole number from {} to {}, not {}", least, most, Quoted(Text())));
  }
  return std::max<int64_t>(least, 1);  // So that no other rule takes it for absent, or for 0.
}

std::string Cursor::OneOf(std::string_view choices, std::string_view absent) const {
  std::string text = Text();
  if (std::ranges::count(Split(choices, " "), text) > 0) return text;
  if (!text.empty()) Reject(UnknownName("value", text, Words(choices)));
  return std::string(absent);
}

void Cursor::Decode(absl::FunctionRef<void(const Field&)> decode) const {
  JsonDocument json;
  const absl::StatusOr<Field> field = json.Parse(ToJson());
  if (field.ok()) decode(*field);
  const absl::Status status = field.ok() ? json.status() : field.status();
  if (status.ok()) return;
  Cursor at = *this;
  if (present() && !json.error_path().empty()) at.line_ = node_->LineOf(json.error_path());
  at.Reject(Message(status));
}

void Cursor::Report(std::string_view rule, Severity severity, std::string_view message) const {
  problems_->push_back(
      {place(), rule, severity,
       path_.empty() ? std::string(message) : fmt::format("{}: {}", path_, message)});
}

void Cursor::NoteUnhonoured(std::string_view why) const {
  if (present())
    Report("not-honoured", Severity::kWarning,
           fmt::format("{}; remove it, or expect it to have no effect", why));
}

}  // namespace berth::federation
