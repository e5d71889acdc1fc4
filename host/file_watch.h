#pragma once

#include <string>
#include <vector>

namespace berth {

// Tells when files have changed by reading them, which also follows the swapped links of a
// ConfigMap.
class FileWatch {
 public:
  explicit FileWatch(std::vector<std::string> paths)
      : paths_(std::move(paths)), reported_(Read()), seen_(reported_) {}

  // True once for each change, when two polls in a row agree, so that no half-written file is
  // taken.
  bool Poll();
  // Takes their present contents as the baseline.
  void Accept() { reported_ = seen_ = Read(); }

 private:
  std::vector<std::string> Read() const;

  const std::vector<std::string> paths_;
  std::vector<std::string> reported_;
  std::vector<std::string> seen_;
};

}  // namespace berth
