#pragma once

#include <absl/time/time.h>

#include <string>
#include <string_view>

#include "base/status.h"

// Standard error, and the end of standard output.
namespace berth::cli {

void Warn(std::string_view message);

void Print(std::string_view text);
// Fails if any of what was printed was lost, as on a full disk.
absl::Status FinishOutput();

// A line that is rewritten as work goes on and then cleared. Shown only on a terminal, and only if
// the work takes long enough to wonder.
class ProgressLine {
 public:
  explicit ProgressLine(std::string verb);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { Clear(); }

  // A total of 0 is not known.
  void operator()(size_t done, size_t total);
  void Clear();

 private:
  const std::string verb_;
  absl::Time next_;
  bool shown_ = false;
};

}  // namespace berth::cli
