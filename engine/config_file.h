#pragma once

#include <string_view>

#include "engine/profile.h"

namespace berth {

// Errors are "NAME:LINE: path: cause".
absl::StatusOr<Config> ParseConfig(std::string_view name, std::string_view text,
                                   const PluginFinder& find = {});

// profiles/berth.yaml, compiled in.
absl::StatusOr<Config> DefaultConfig();

}  // namespace berth
