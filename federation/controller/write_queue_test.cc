#include "federation/controller/write_queue.h"

#include <atomic>
#include <latch>

#include "base/clock.h"
#include "plugins/testing/matchers.h"
#include "tests/support/fake_transport.h"

namespace berth::federation {
namespace {

constexpr int kWriterThreads = 4;

// Answers no request, and returns only when it is stopped.
struct StalledServer final : FakeTransport {
  absl::StatusOr<ApiReply> Send(const ApiRequest& request) override {
    if (++requests > kWriterThreads) return ApiReply{200, "{}"};
    started.count_down();
    if (!SleepFor(absl::Seconds(20), request.stop)) ++stopped;
    ended.count_down();
    return absl::CancelledError("stopped");
  }

  std::atomic<int> requests = 0;
  std::atomic<int> stopped = 0;
  std::latch started{kWriterThreads};
  std::latch ended{kWriterThreads};
};

TEST(WriteQueueTest, TheEndOfTheTermStopsWritesUnderWayAndThoseQueued) {
  StalledServer server;
  std::stop_source term;
  {
    WriteQueue write_queue(
        Client(server), Symbol("hub"), [](const Write&, const WriteOutcome&) {}, term.get_token());
    const Write write{.id = {{Symbol("shop"), Symbol("web")}, Symbol("Deployment")}};
    write_queue.Add(std::vector<Write>(20, write));
    server.started.wait();
    term.request_stop();
    server.ended.wait();
  }
  EXPECT_EQ(server.stopped, kWriterThreads);
  EXPECT_EQ(server.requests, kWriterThreads);
}

}  // namespace
}  // namespace berth::federation
