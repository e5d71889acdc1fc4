#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace berth::federation {

// A whole object, with its keys in the order that its author gave them.
using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 are replaced.
inline std::string Dump(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace berth::federation
