#include "federation/policy/to_yaml.h"

#include <absl/strings/ascii.h>
#include <yaml.h>

#include "base/text.h"
#include "federation/policy/json.h"
#include "kube/decode/yaml_scalars.h"

namespace berth::federation {
namespace {

// Whether some YAML parser would take it, unquoted, for something other than this text. Parsers
// differ on what starts with a digit or a sign, and on the case of a boolean.
bool NeedsQuotes(const std::string& text) {
  return text.empty() || (!absl::ascii_isalpha(text[0]) && text[0] != '/') ||
         Printable(text) != text || PlainScalarAsJson(absl::AsciiStrToLower(text));
}

class YamlEmitter {
 public:
  explicit YamlEmitter(std::string& out) {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    const auto append = [](void* text, unsigned char* bytes, size_t size) {
      static_cast<std::string*>(text)->append(bytes, bytes + size);
      return 1;
    };
    yaml_emitter_set_output(&emitter_, append, &out);
  }
  YamlEmitter(const YamlEmitter&) = delete;
  YamlEmitter& operator=(const YamlEmitter&) = delete;
  ~YamlEmitter() { yaml_emitter_delete(&emitter_); }

  void EmitDocument(const Json& value) {
    Emit(yaml_stream_start_event_initialize, YAML_UTF8_ENCODING);
    Emit(yaml_document_start_event_initialize, nullptr, nullptr, nullptr, /*implicit=*/1);
    EmitValue(value);
    Emit(yaml_document_end_event_initialize, /*implicit=*/1);
  }

 private:
  void Emit(auto initialize, auto... arguments) {
    yaml_event_t event;
    if (initialize(&event, arguments...) != 0) yaml_emitter_emit(&emitter_, &event);
  }

  void EmitScalar(const std::string& text, bool quoted) {
    Emit(yaml_scalar_event_initialize, nullptr, nullptr,
         reinterpret_cast<const yaml_char_t*>(text.data()), static_cast<int>(text.size()), 1, 1,
         quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE);
  }

  void EmitValue(const Json& value) {
    if (value.is_object()) {
      Emit(yaml_mapping_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE);
      for (const auto& member : value.items()) {
        EmitScalar(member.key(), NeedsQuotes(member.key()));
        EmitValue(member.value());
      }
      Emit(yaml_mapping_end_event_initialize);
    } else if (value.is_array()) {
      Emit(yaml_sequence_start_event_initialize, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE);
      for (const Json& item : value) EmitValue(item);
      Emit(yaml_sequence_end_event_initialize);
    } else if (value.is_string()) {
      const auto& text = value.get_ref<const std::string&>();
      EmitScalar(text, NeedsQuotes(text));
    } else {
      EmitScalar(value.dump(), /*quoted=*/false);
    }
  }

  yaml_emitter_t emitter_{};
};

}  // namespace

std::string ToYaml(std::string_view json) {
  std::string yaml;
  YamlEmitter(yaml).EmitDocument(Json::parse(json));
  return yaml;
}

}  // namespace berth::federation
