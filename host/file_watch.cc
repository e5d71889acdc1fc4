#include "host/file_watch.h"

#include "base/file.h"

namespace berth {

std::vector<std::string> FileWatch::Read() const {
  std::vector<std::string> texts;
  for (const std::string& path : paths_) {
    // A pipe can be read only once.
    std::error_code unreadable;
    texts.push_back(std::filesystem::is_regular_file(path, unreadable) ? ReadFile(path).value_or("")
                                                                       : "");
  }
  return texts;
}

bool FileWatch::Poll() {
  const std::vector<std::string> before = std::exchange(seen_, Read());
  return before == seen_ && std::exchange(reported_, seen_) != seen_;
}

}  // namespace berth
