#pragma once

#include <string>
#include <vector>

namespace berth {

// Tells when files have changed by reading them, which also follows the swapped links of a
// ConfigMap.
class FileWatch {
 public:
  explicit FileWatch(std::vector<std::string> paths)
      : paths_(std::move(paths)), told_(Read()), seen_(told_) {}

  // True once for each change, when two polls in a row agree, so that no half-written file is
  // taken.
  bool Poll();
  // What they hold now is no change.
  void Accept() { told_ = seen_ = Read(); }

 private:
  std::vector<std::string> Read() const;

  const std::vector<std::string> paths_;
  std::vector<std::string> told_;
  std::vector<std::string> seen_;
};

}  // namespace berth
