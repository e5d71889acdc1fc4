#include "engine/yaml_message.h"

#include <absl/strings/numbers.h>
#include <absl/time/time.h>
#include <google/protobuf/any.pb.h>
#include <google/protobuf/duration.pb.h>
#include <google/protobuf/struct.pb.h>

#include <cmath>
#include <utility>

#include "base/text.h"

namespace berth {
namespace {

namespace pb = google::protobuf;

absl::Status ErrorAt(int line, std::string_view path, std::string_view cause) {
  return path.empty() ? Invalid("{}: {}", line, cause) : Invalid("{}: {}: {}", line, path, cause);
}

// Where one value goes: a singular field, or the end of a repeated one.
class Slot {
 public:
  Slot(pb::Message& message, const pb::FieldDescriptor& field) : message_(message), field_(field) {}

  pb::Message& Child() const {
    const pb::Reflection& reflection = *message_.GetReflection();
    return field_.is_repeated() ? *reflection.AddMessage(&message_, &field_)
                                : *reflection.MutableMessage(&message_, &field_);
  }

  absl::Status SetScalar(const std::string& text) const {
    using R = pb::Reflection;
    switch (field_.cpp_type()) {
      case pb::FieldDescriptor::CPPTYPE_INT32:
        return SetInteger<int32_t>(text, &R::SetInt32, &R::AddInt32);
      case pb::FieldDescriptor::CPPTYPE_INT64:
        return SetInteger<int64_t>(text, &R::SetInt64, &R::AddInt64);
      case pb::FieldDescriptor::CPPTYPE_UINT32:
        return SetInteger<uint32_t>(text, &R::SetUInt32, &R::AddUInt32);
      case pb::FieldDescriptor::CPPTYPE_UINT64:
        return SetInteger<uint64_t>(text, &R::SetUInt64, &R::AddUInt64);
      case pb::FieldDescriptor::CPPTYPE_DOUBLE:
        return SetReal<double>(text, &R::SetDouble, &R::AddDouble);
      case pb::FieldDescriptor::CPPTYPE_FLOAT:
        return SetReal<float>(text, &R::SetFloat, &R::AddFloat);
      case pb::FieldDescriptor::CPPTYPE_BOOL:
        if (!EqualsIgnoringCase(text, "true") && !EqualsIgnoringCase(text, "false")) {
          return Invalid("must be true or false, not {}", Quoted(text));
        }
        return Store(EqualsIgnoringCase(text, "true"), &R::SetBool, &R::AddBool);
      case pb::FieldDescriptor::CPPTYPE_ENUM:
        return SetEnum(text);
      default:
        return Store(text, &R::SetString, &R::AddString);
    }
  }

 private:
  template <typename T>
  using Setter = void (pb::Reflection::*)(pb::Message*, const pb::FieldDescriptor*, T) const;

  template <typename T>
  absl::Status Store(T value, Setter<T> set, Setter<T> add) const {
    (message_.GetReflection()->*(field_.is_repeated() ? add : set))(&message_, &field_,
                                                                    std::move(value));
    return absl::OkStatus();
  }

  template <typename T>
  absl::Status SetInteger(const std::string& text, Setter<T> set, Setter<T> add) const {
    const std::optional<int64_t> value = ParseInt(text);
    if (!value) return Invalid("must be a whole number, not {}", Quoted(text));
    if (!std::in_range<T>(*value)) return Invalid("{} is out of range", *value);
    return Store(static_cast<T>(*value), set, add);
  }

  template <typename T>
  absl::Status SetReal(const std::string& text, Setter<T> set, Setter<T> add) const {
    double value = 0;
    if (!absl::SimpleAtod(text, &value) || !std::isfinite(value)) {
      return Invalid("must be a number, not {}", Quoted(text));
    }
    return Store(static_cast<T>(value), set, add);
  }

  absl::Status SetEnum(const std::string& text) const {
    const pb::EnumDescriptor& type = *field_.enum_type();
    if (const pb::EnumValueDescriptor* value = type.FindValueByName(text)) {
      return Store(value, &pb::Reflection::SetEnum, &pb::Reflection::AddEnum);
    }
    std::vector<std::string> valid(type.value_count());
    for (int i = 0; i < type.value_count(); ++i) valid[i] = type.value(i)->name();
    return Invalid("{}", UnknownName("value", text, valid));
  }

  pb::Message& message_;
  const pb::FieldDescriptor& field_;
};

absl::Status SetDuration(const std::string& text, pb::Duration& message) {
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration) ||
      absl::AbsDuration(duration) == absl::InfiniteDuration()) {
    return Invalid("must be a duration such as 10s or 1m30s, not {}", Quoted(text));
  }
  message.set_seconds(absl::IDivDuration(duration, absl::Seconds(1), &duration));
  message.set_nanos(static_cast<int32_t>(absl::ToInt64Nanoseconds(duration)));
  return absl::OkStatus();
}

absl::StatusOr<const pb::FieldDescriptor*> FindField(const pb::Descriptor& type,
                                                     std::string_view key) {
  std::vector<std::string> valid;
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->json_name() == key) return type.field(i);
    valid.push_back(type.field(i)->json_name());
  }
  return Invalid("{}", UnknownName("field", key, valid));
}

// With no schema to say otherwise, whatever is written as a number is one.
pb::Value ValueOf(const Field& field) {
  pb::Value value;
  double number = 0;
  if (field.IsObject()) {
    auto& fields = *value.mutable_struct_value()->mutable_fields();
    for (const auto& [key, inner] : field.Members()) fields[std::string(key)] = ValueOf(inner);
  } else if (field.IsList()) {
    pb::ListValue& list = *value.mutable_list_value();
    for (const Field& item : field.Items()) *list.add_values() = ValueOf(item);
  } else if (!field.present()) {
    value.set_null_value(pb::NULL_VALUE);
  } else if (!field.IsString() && absl::SimpleAtod(field.Text(), &number)) {
    value.set_number_value(number);
  } else if (field.IsBool() && EqualsIgnoringCase(field.Text(), field.ToJson())) {
    // Not `no` or `on`, which stored configurations give to their services as text.
    value.set_bool_value(field.Bool());
  } else {
    value.set_string_value(field.Text());
  }
  return value;
}

absl::StatusOr<const pb::Message*> RefuseAny(const Field& /*holder*/) {
  return Invalid("a field of type Any cannot be read here");
}

class MessageReader {
 public:
  explicit MessageReader(AnyTypeOf any_type_of) : any_type_of_(any_type_of) {}

  absl::Status ReadMap(const Field& map, const std::string& path, pb::Message& message) const {
    if (!map.IsObject()) return ErrorAt(map.value_line(), path, "must be a map");
    if (message.GetDescriptor() == pb::Struct::descriptor()) {
      static_cast<pb::Struct&>(message) = ValueOf(map).struct_value();
      return absl::OkStatus();
    }
    return ReadMembers(map, map.Members(), path, message);
  }

  absl::Status ReadMembers(const Field& map, std::span<const Field::Member> members,
                           const std::string& path, pb::Message& message) const {
    for (const auto& [key, value] : members) {
      const auto field = FindField(*message.GetDescriptor(), key);
      if (!field.ok()) return ErrorAt(value.line(), path, Message(field.status()));
      if (!value.present()) continue;
      const std::string place = fmt::format("{}{}{}", path, path.empty() ? "" : ".", key);
      BERTH_RETURN_IF_ERROR(ReadField(map, value, place, message, **field));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status ReadField(const Field& holder, const Field& value, const std::string& path,
                         pb::Message& message, const pb::FieldDescriptor& field) const {
    if (!field.is_repeated()) return ReadValue(holder, value, path, message, field);
    if (field.is_map()) return ReadEntries(value, path, message, field);
    if (!value.IsList()) return ErrorAt(value.value_line(), path, "must be a list");
    const std::vector<Field> items = value.Items();
    for (size_t i = 0; i < items.size(); ++i) {
      BERTH_RETURN_IF_ERROR(
          ReadValue(holder, items[i], fmt::format("{}[{}]", path, i), message, field));
    }
    return absl::OkStatus();
  }

  absl::Status ReadEntries(const Field& map, const std::string& path, pb::Message& message,
                           const pb::FieldDescriptor& field) const {
    if (!map.IsObject()) return ErrorAt(map.value_line(), path, "must be a map");
    for (const auto& [key, value] : map.Members()) {
      pb::Message& entry = Slot(message, field).Child();
      const absl::Status keyed =
          Slot(entry, *field.message_type()->map_key()).SetScalar(std::string(key));
      if (!keyed.ok()) return ErrorAt(value.line(), path, Message(keyed));
      BERTH_RETURN_IF_ERROR(ReadValue(map, value, fmt::format("{}.{}", path, Printable(key)), entry,
                                      *field.message_type()->map_value()));
    }
    return absl::OkStatus();
  }

  absl::Status ReadValue(const Field& holder, const Field& value, const std::string& path,
                         pb::Message& message, const pb::FieldDescriptor& field) const {
    const Slot slot(message, field);
    const pb::Descriptor* type = field.message_type();
    if (type == pb::Any::descriptor()) {
      return ReadAny(holder, value, path, static_cast<pb::Any&>(slot.Child()));
    }
    if (type != nullptr && type != pb::Duration::descriptor()) {
      return ReadMap(value, path, slot.Child());
    }
    if (!value.IsScalar()) return ErrorAt(value.value_line(), path, "must be a single value");
    const bool is_switch = field.cpp_type() == pb::FieldDescriptor::CPPTYPE_BOOL;
    const std::string text = is_switch && value.IsBool() ? value.ToJson() : value.Text();
    const absl::Status set = type != nullptr
                                 ? SetDuration(text, static_cast<pb::Duration&>(slot.Child()))
                                 : slot.SetScalar(text);
    return set.ok() ? set : ErrorAt(value.value_line(), path, Message(set));
  }

  absl::Status ReadAny(const Field& holder, const Field& value, const std::string& path,
                       pb::Any& any) const {
    const absl::StatusOr<const pb::Message*> type = any_type_of_(holder);
    if (!type.ok()) return ErrorAt(holder.value_line(), path, Message(type.status()));
    const std::unique_ptr<pb::Message> message((*type)->New());
    BERTH_RETURN_IF_ERROR(ReadMap(value, path, *message));
    any.PackFrom(*message);
    return absl::OkStatus();
  }

  AnyTypeOf any_type_of_;
};

}  // namespace

absl::Status ReadMessage(const Field& yaml, pb::Message& message, AnyTypeOf any_type_of) {
  return MessageReader(any_type_of).ReadMap(yaml, "", message);
}

absl::Status ReadMessage(const Field& yaml, pb::Message& message) {
  return ReadMessage(yaml, message, RefuseAny);
}

absl::Status ReadMessage(std::span<const Field::Member> members, pb::Message& message) {
  return MessageReader(RefuseAny).ReadMembers(Field(), members, "", message);
}

absl::Duration DurationOf(const pb::Duration& message) {
  return absl::Seconds(message.seconds()) + absl::Nanoseconds(message.nanos());
}

}  // namespace berth
