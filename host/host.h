#pragma once

#include <string>
#include <string_view>

#include "engine/profile.h"

// Plugins that are not built in.
namespace berth {

// Parses a configuration, loading the libraries that it names. Errors are "PATH:LINE: field:
// cause".
absl::StatusOr<Config> LoadConfig(const std::string& path);

// "RELEASE+abi.NUMBER". A library must have been built against exactly this.
std::string_view SdkVersion();

}  // namespace berth
