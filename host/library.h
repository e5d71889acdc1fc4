#pragma once

#include <filesystem>
#include <string>

#include "plugins/api/registry.h"

namespace berth {

// A library is loaded once and never unloaded: trackers and protobuf keep pointers into it.
// Thread-safe.
absl::StatusOr<PluginType> LoadLibrary(const std::string& plugin,
                                       const std::filesystem::path& path);

}  // namespace berth
