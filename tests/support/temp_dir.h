#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace berth {

// A new folder, removed with all that it holds when this goes.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  std::string path() const { return path_; }
  std::string Path(std::string_view name) const { return path_ / name; }
  // Makes any folders in `name`, and returns the file's whole path.
  std::string Write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

}  // namespace berth
