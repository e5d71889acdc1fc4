#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "base/status.h"

namespace berth {

// Errors name the path and the system's reason.
absl::StatusOr<std::ifstream> OpenFile(const std::string& path);
absl::StatusOr<std::string> ReadFile(const std::string& path);
// Whole or not at all, with any folders that it needs.
absl::Status WriteFile(const std::filesystem::path& path, std::string_view text);

}  // namespace berth
