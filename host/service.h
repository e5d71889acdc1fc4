#pragma once

#include "engine/profile.h"

namespace berth {

// A plugin that calls a berth.v1.Plugin. It connects at its first call. Errors start with the
// field's name.
absl::StatusOr<PluginType> ServiceType(const v1::PluginConfig& config);

}  // namespace berth
