#pragma once

#include <nlohmann/json.hpp>
#include <string>

// What -o json is built from.
namespace berth::report {

using Value = nlohmann::ordered_json;

inline std::string Dump(const Value& value) {
  return value.dump(-1, ' ', false, Value::error_handler_t::replace);
}

template <typename Range, typename Convert>
Value ListOf(const Range& items, Convert convert) {
  Value list = Value::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

}  // namespace berth::report
