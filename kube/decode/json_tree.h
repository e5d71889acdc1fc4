#pragma once

#include <string_view>

#include "kube/decode/json.h"
#include "kube/decode/yaml.h"

namespace berth {

// A JSON value as a tree that knows its lines in `text`, from which it was parsed. Without the
// text, all of it is on line 1. A YAML parser would not do: it refuses some JSON, such as the two
// escapes that spell an emoji.
YamlNode TreeOf(const Field& value, std::string_view text = "");

// Fails if an object at any depth has a key twice, as the YAML reader does.
void RefuseRepeatedKeys(const Field& value);

}  // namespace berth
