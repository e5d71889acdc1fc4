#include "base/file.h"

#include <cerrno>
#include <filesystem>
#include <sstream>
#include <system_error>

namespace berth {

absl::StatusOr<std::ifstream> OpenFile(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return Invalid("{}: is a folder", path);
  std::ifstream file(path, std::ios::binary);
  if (file) return file;
  return absl::Status(
      errno == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kInvalidArgument,
      fmt::format("{}: {}", path, std::generic_category().message(errno)));
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  BERTH_ASSIGN_OR_RETURN(const std::ifstream file, OpenFile(path));
  std::ostringstream text;
  text << file.rdbuf();
  return std::move(text).str();
}

absl::Status WriteFile(const std::filesystem::path& path, std::string_view text) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  const std::filesystem::path draft = path.parent_path() / ".berth-draft";
  if (!error) {
    std::ofstream file(draft);
    file << text;
    file.close();
    if (!file) error = {errno, std::generic_category()};
  }
  if (!error) std::filesystem::rename(draft, path, error);
  return error ? Invalid("{}: {}", path.string(), error.message()) : absl::OkStatus();
}

}  // namespace berth
