#pragma once

#include <string_view>

#include "engine/profile.h"

namespace berth {

// Makes a library's strategy known to policies. Errors start with the field's name.
using StrategyLoader =
    std::function<absl::Status(const std::string& name, const std::string& library)>;

// Errors are "NAME:LINE: path: cause".
absl::StatusOr<Config> ParseConfig(std::string_view name, std::string_view text,
                                   const PluginFinder& find = {},
                                   const StrategyLoader& load_strategy = {});

// profiles/berth.yaml, compiled in.
absl::StatusOr<Config> DefaultConfig();

}  // namespace berth
