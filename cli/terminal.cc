#include "cli/terminal.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "base/clock.h"
#include "base/text.h"

namespace berth::cli {
namespace {

constexpr absl::Duration kRedrawInterval = absl::Milliseconds(200);

}  // namespace

void Warn(std::string_view message) {
  fmt::print(stderr, "berth: warning: {}\n", Printable(message));
}

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

absl::Status FinishOutput() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return absl::OkStatus();
  return Invalid("cannot write to standard output: {}", std::generic_category().message(errno));
}

ProgressLine::ProgressLine(std::string verb)
    : verb_(std::move(verb)),
      next_(isatty(STDERR_FILENO) != 0 ? SteadyNow() + kRedrawInterval : absl::InfiniteFuture()) {}

void ProgressLine::operator()(size_t done, size_t total) {
  if (SteadyNow() < next_) return;
  next_ = SteadyNow() + kRedrawInterval;
  shown_ = true;
  fmt::print(stderr, "\r{} {}{}\x1b[K", verb_, done, total > 0 ? fmt::format(" of {}", total) : "");
}

void ProgressLine::Clear() {
  if (std::exchange(shown_, false)) fmt::print(stderr, "\r\x1b[K");
}

}  // namespace berth::cli
