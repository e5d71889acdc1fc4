#pragma once

#include <filesystem>
#include <string>

#include "plugins/api/registry.h"

namespace berth {

// A library is loaded once and never unloaded: trackers and protobuf keep pointers into it.
// Thread-safe.
absl::StatusOr<PluginType> LoadLibrary(const std::string& plugin,
                                       const std::filesystem::path& path);

// The same for a strategy, which it adds to StrategyTypes(). No policy may be read meanwhile.
// Errors start with the field's name.
absl::Status LoadStrategy(const std::string& name, const std::filesystem::path& path);

}  // namespace berth
