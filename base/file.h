#pragma once

#include <fstream>
#include <string>

#include "base/status.h"

namespace berth {

// Errors name the path and the system's reason.
absl::StatusOr<std::ifstream> OpenFile(const std::string& path);
absl::StatusOr<std::string> ReadFile(const std::string& path);

}  // namespace berth
