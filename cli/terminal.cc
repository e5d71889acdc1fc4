#include "cli/terminal.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <utility>

#include "base/clock.h"
#include "base/text.h"

namespace berth::cli {
namespace {

constexpr absl::Duration kRedrawInterval = absl::Milliseconds(200);

// Why standard output first failed. stdio remembers only that it did.
int& OutputErrno() {
  static int error = 0;
  return error;
}

void NoteOutputError() {
  if (std::ferror(stdout) != 0 && OutputErrno() == 0) OutputErrno() = errno;
}

}  // namespace

void GuardStandardStreams() {
  // Opened for the other direction, so that using the stream still fails. Each takes the lowest
  // free number, which is its own.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
  // Unlike SIG_IGN, a handler is not passed on to the programs that we run.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, [](int) {});
}

void PrintError(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void Warn(std::string_view message) {
  PrintError(fmt::format("berth: warning: {}\n", Printable(message)));
}

void Print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  NoteOutputError();
}

absl::Status FinishOutput() {
  std::fflush(stdout);
  NoteOutputError();
  if (OutputErrno() == 0) return absl::OkStatus();
  if (OutputErrno() == EPIPE) return absl::CancelledError("");
  return Invalid("cannot write to standard output: {}",
                 std::generic_category().message(OutputErrno()));
}

ProgressLine::ProgressLine(std::string verb)
    : verb_(std::move(verb)),
      next_(isatty(STDERR_FILENO) != 0 ? SteadyNow() + kRedrawInterval : absl::InfiniteFuture()) {}

void ProgressLine::operator()(size_t done, size_t total) {
  if (SteadyNow() < next_) return;
  next_ = SteadyNow() + kRedrawInterval;
  shown_ = true;
  PrintError(
      fmt::format("\r{} {}{}\x1b[K", verb_, done, total > 0 ? fmt::format(" of {}", total) : ""));
}

void ProgressLine::Clear() {
  if (std::exchange(shown_, false)) PrintError("\r\x1b[K");
}

}  // namespace berth::cli
