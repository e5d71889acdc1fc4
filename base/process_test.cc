#include "base/process.h"

#include "plugins/testing/matchers.h"

namespace berth {
namespace {

absl::StatusOr<std::string> Shell(const char* script, absl::Duration timeout = absl::Minutes(1)) {
  const std::vector<std::string> argv = {"sh", "-c", script};
  const std::vector<std::string> environment = {"HOME=/elsewhere"};
  return RunProgram(argv, environment, timeout);
}

TEST(RunProgramTest, AddedVariablesOutrankOurs) {
  EXPECT_THAT(Shell("echo $HOME"), IsOkAndHolds("/elsewhere\n"));
}

TEST(RunProgramTest, SaysHowAProgramFailed) {
  EXPECT_THAT(Shell("exit 3"), FailsWith("sh: exited with status 3"));
  EXPECT_THAT(Shell("exec yes"), FailsWith("printed too much"));
}

TEST(RunProgramTest, EndsAProgramThatHangsEvenWithItsOutputClosed) {
  for (const char* script : {"exec tail -f /dev/null", "exec sleep 1000 >&-"}) {
    EXPECT_THAT(Shell(script, absl::Milliseconds(50)), FailsWith("did not finish in time"));
  }
}

TEST(RunProgramTest, EndsAProgramWhenStopped) {
  const std::vector<std::string> argv = {"sleep", "1000"};
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THAT(RunProgram(argv, {}, absl::Hours(1), stop.get_token()), FailsWith("sleep: stopped"));
}

}  // namespace
}  // namespace berth
