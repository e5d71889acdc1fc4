#include "kube/client/protobuf.h"

#include <google/protobuf/arena.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "proto/kube_core.pb.h"

namespace berth::protobuf {
namespace {

using google::protobuf::Arena;
using google::protobuf::FieldDescriptor;
using Proto = google::protobuf::Message;

constexpr std::string_view kMagic("k8s\0", 4);

absl::Status Malformed() { return Invalid("the API server's protobuf is malformed"); }

bool Parse(std::string_view bytes, Proto& message) {
  return message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

// As the API server's own JSON has it, a byte that is not UTF-8 becomes U+FFFD.
void AppendText(std::string& out, const std::string& text) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) {
    AppendJsonString(out, text);
  } else {
    out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

void AppendMessage(std::string& out, const Proto& message);

// Replaces a comma that ends the text.
void Close(std::string& out, char bracket) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

void AppendEntry(std::string& out, const Proto& entry) {
  if (entry.GetDescriptor() == core::TextEntry::descriptor()) {
    const auto& of_text = static_cast<const core::TextEntry&>(entry);
    AppendText(out, of_text.key());
    AppendText(out += ':', of_text.value());
  } else {
    const auto& of_quantity = static_cast<const core::QuantityEntry&>(entry);
    AppendText(out, of_quantity.key());
    AppendText(out += ':', of_quantity.value().text());
  }
}

// Each repeated field is of text or of messages.
void AppendRepeated(std::string& out, const Proto& message, const FieldDescriptor& field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  const bool is_map = field.message_type() == core::TextEntry::descriptor() ||
                      field.message_type() == core::QuantityEntry::descriptor();
  out += is_map ? '{' : '[';
  std::string scratch;
  for (int i = 0, size = reflection.FieldSize(message, &field); i < size; ++i) {
    if (field.message_type() == nullptr) {
      AppendText(out, reflection.GetRepeatedStringReference(message, &field, i, &scratch));
    } else {
      (is_map ? AppendEntry : AppendMessage)(out,
                                             reflection.GetRepeatedMessage(message, &field, i));
    }
    out += ',';
  }
  Close(out, is_map ? '}' : ']');
}

void AppendSingle(std::string& out, const Proto& message, const FieldDescriptor& field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::string scratch;
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      out += reflection.GetBool(message, &field) ? "true" : "false";
      break;
    case FieldDescriptor::CPPTYPE_INT32:
      out += std::to_string(reflection.GetInt32(message, &field));
      break;
    case FieldDescriptor::CPPTYPE_INT64:
      out += std::to_string(reflection.GetInt64(message, &field));
      break;
    case FieldDescriptor::CPPTYPE_MESSAGE:
      AppendMessage(out, reflection.GetMessage(message, &field));
      break;
    default:
      AppendText(out, reflection.GetStringReference(message, &field, &scratch));
  }
}

// Each is followed by a comma.
void AppendFields(std::string& out, const Proto& message) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == core::VolumeSource::descriptor()) {
      AppendFields(out, reflection.GetMessage(message, field));
      continue;
    }
    ((out += '"') += field->name()) += "\":";
    (field->is_repeated() ? AppendRepeated : AppendSingle)(out, message, *field);
    out += ',';
  }
}

void AppendMessage(std::string& out, const Proto& message) {
  if (message.GetDescriptor() != core::Time::descriptor()) {
    AppendFields(out += '{', message);
    Close(out, '}');
  } else if (const auto& time = static_cast<const core::Time&>(message); time.has_seconds()) {
    out += absl::FormatTime(R"("%E4Y-%m-%dT%H:%M:%SZ")", absl::FromUnixSeconds(time.seconds()),
                            absl::UTCTimeZone());
  } else {
    out += "null";
  }
}

Proto* NewMessage(const std::string& kind, Arena& arena) {
  if (kind == "Pod") return Arena::CreateMessage<core::Pod>(&arena);
  if (kind == "PodList") return Arena::CreateMessage<core::PodList>(&arena);
  if (kind == "Node") return Arena::CreateMessage<core::Node>(&arena);
  if (kind == "NodeList") return Arena::CreateMessage<core::NodeList>(&arena);
  return kind == "Status" ? Arena::CreateMessage<core::Status>(&arena) : nullptr;
}

}  // namespace

absl::StatusOr<std::string> ObjectAsJson(std::string_view bytes) {
  core::Unknown envelope;
  if (!bytes.starts_with(kMagic) || !Parse(bytes.substr(kMagic.size()), envelope))
    return Malformed();
  Arena arena;
  Proto* object = NewMessage(envelope.typemeta().kind(), arena);
  if (object == nullptr || !Parse(envelope.raw(), *object)) return Malformed();
  std::string json;
  json.reserve(bytes.size());
  AppendMessage(json, *object);
  return json;
}

absl::StatusOr<std::string> EventAsJson(std::string_view frame) {
  core::WatchEvent event;
  if (!Parse(frame, event)) return Malformed();
  BERTH_ASSIGN_OR_RETURN(const std::string object, ObjectAsJson(event.object().raw()));
  return fmt::format(R"({{"type":{},"object":{}}})", JsonString(event.type()), object);
}

std::string EncodeBinding(const Pod& pod, const Symbol& node, const Labels& annotations) {
  core::Binding binding;
  core::ObjectMeta& metadata = *binding.mutable_metadata();
  metadata.set_name(pod.key.name.str());
  metadata.set_uid(pod.uid.str());
  for (const auto& [key, value] : annotations) {
    core::TextEntry& entry = *metadata.add_annotations();
    entry.set_key(key.str());
    entry.set_value(value.str());
  }
  binding.mutable_target()->set_kind("Node");
  binding.mutable_target()->set_name(node.str());
  core::Unknown envelope;
  envelope.mutable_typemeta()->set_apiversion("v1");
  envelope.mutable_typemeta()->set_kind("Binding");
  envelope.set_raw(binding.SerializeAsString());
  return std::string(kMagic) + envelope.SerializeAsString();
}

}  // namespace berth::protobuf
