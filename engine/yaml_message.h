#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include "kube/decode/document.h"

namespace google::protobuf {
class Duration;
class Message;
}  // namespace google::protobuf

namespace berth {

// Given the map that holds a google.protobuf.Any field, an empty message of that field's type.
using AnyTypeOf =
    absl::FunctionRef<absl::StatusOr<const google::protobuf::Message*>(const Field& holder)>;

// Fills a message from YAML with lowerCamelCase keys. Unlike protobuf's JSON parser it knows lines
// and suggests names: errors are "LINE: path: cause". Durations are written as Go writes them.
absl::Status ReadMessage(const Field& yaml, google::protobuf::Message& message,
                         AnyTypeOf any_type_of);
// For a message that holds no Any.
absl::Status ReadMessage(const Field& yaml, google::protobuf::Message& message);
// The same from some members of a map.
absl::Status ReadMessage(std::span<const Field::Member> members,
                         google::protobuf::Message& message);

absl::Duration DurationOf(const google::protobuf::Duration& message);

}  // namespace berth
