#include "kube/decode/yaml.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"

namespace berth {
namespace {

// Anything else stays a string, as do digits too many for a double to keep.
bool IsJsonNumber(std::string_view text) {
  constexpr size_t kMostDigits = 15;
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.empty() || text.size() > kMostDigits) return false;
  const auto digits = [](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, absl::ascii_isdigit);
  };
  const size_t point = text.find('.');
  const std::string_view whole = text.substr(0, point);
  if (!digits(whole) || (whole.size() > 1 && whole[0] == '0')) return false;
  // A number would lose the last zero of a version such as 1.10.
  return point == std::string_view::npos || (digits(text.substr(point + 1)) && text.back() != '0');
}

void AppendPlain(std::string& out, const std::string& text) {
  if (EqualsIgnoringCase(text, "true") || EqualsIgnoringCase(text, "false")) {
    out += absl::AsciiStrToLower(text);
  } else if (IsJsonNumber(text)) {
    out += text;
  } else {
    AppendJsonString(out, text);
  }
}

void AppendJson(std::string& out, const YamlNode& node) {
  switch (node.type) {
    case YamlNode::Type::kNull:
      out += "null";
      return;
    case YamlNode::Type::kPlain:
      AppendPlain(out, node.text);
      return;
    case YamlNode::Type::kQuoted:
      AppendJsonString(out, node.text);
      return;
    case YamlNode::Type::kList:
      out += '[';
      for (const YamlPtr& item : node.items) {
        if (&item != node.items.data()) out += ',';
        AppendJson(out, *item);
      }
      out += ']';
      return;
    case YamlNode::Type::kMap:
      out += '{';
      for (const YamlNode::Member& member : node.members) {
        if (&member != node.members.data()) out += ',';
        AppendJsonString(out, member.key);
        out += ':';
        AppendJson(out, *member.value);
      }
      out += '}';
      return;
  }
}

}  // namespace

const YamlNode* YamlNode::Find(std::string_view key) const {
  const auto found = std::ranges::find(members, key, &Member::key);
  return found != members.end() ? found->value.get() : nullptr;
}

int YamlNode::LineOf(std::span<const std::string> path) const {
  if (path.empty()) return line;
  const std::string& step = path.front();
  if (type == Type::kList && step.size() > 2) {
    const auto position =
        static_cast<size_t>(ParseInt(step.substr(1, step.size() - 2)).value_or(-1));
    return position < items.size() ? items[position]->LineOf(path.subspan(1)) : line;
  }
  const auto found = std::ranges::find(members, step, &Member::key);
  if (found == members.end()) return line;
  return path.size() == 1 ? found->line : found->value->LineOf(path.subspan(1));
}

std::string YamlNode::ToJson() const {
  std::string json;
  AppendJson(json, *this);
  return json;
}

}  // namespace berth
