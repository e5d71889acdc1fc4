#include "federation/policy/to_yaml.h"

#include <absl/strings/ascii.h>
#include <yaml-cpp/emitter.h>
#include <yaml-cpp/null.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace berth::federation {
namespace {

using Tree = nlohmann::ordered_json;

// YAML allows 1024 characters as written, and an escape takes four for one byte.
constexpr size_t kLongestSimpleKey = 255;

// Whether some YAML parser would take it, unquoted, for something other than this text. yaml-cpp
// would leave a carriage return bare.
bool NeedsQuotes(const std::string& text) {
  const auto is = [&](std::string_view word) { return EqualsIgnoringCase(text, word); };
  return text.empty() || (!absl::ascii_isalpha(text[0]) && text[0] != '/') ||
         Printable(text) != text ||
         std::ranges::any_of(Split("y n yes no on off true false null", " "), is);
}

void EmitText(const std::string& text, YAML::Emitter& out) {
  if (NeedsQuotes(text)) out << YAML::DoubleQuoted;
  out << text;
}

void Emit(const Tree& value, YAML::Emitter& out) {
  if (value.is_structured() && value.empty()) out << YAML::Flow;
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& member : value.items()) {
      if (member.key().size() > kLongestSimpleKey) out << YAML::LongKey;
      EmitText(member.key(), out);
      Emit(member.value(), out);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Tree& item : value) Emit(item, out);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    EmitText(value.get_ref<const std::string&>(), out);
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << value.dump();
  }
}

}  // namespace

std::string ToYaml(std::string_view json) {
  YAML::Emitter out;
  Emit(Tree::parse(json), out);
  return std::string(out.c_str()) + '\n';
}

}  // namespace berth::federation
