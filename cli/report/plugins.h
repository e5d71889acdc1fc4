#pragma once

#include <span>
#include <string>

#include "host/plugin_list.h"

namespace berth::report {

std::string Text(std::span<const PluginInfo> plugins);
std::string Json(std::span<const PluginInfo> plugins, std::string_view sdk_version);

}  // namespace berth::report
