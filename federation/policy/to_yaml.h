#pragma once

#include <string>
#include <string_view>

namespace berth::federation {

// One document in block style, which every YAML parser reads back as the same JSON.
std::string ToYaml(std::string_view json);

}  // namespace berth::federation
