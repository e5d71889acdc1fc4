#include "kube/client/lease.h"

#include "kube/decode/document.h"
#include "plugins/testing/matchers.h"
#include "tests/support/fake_transport.h"

namespace berth {
namespace {

// An API server that holds one Lease.
struct LeaseServer final : FakeTransport {
  absl::StatusOr<ApiReply> Send(const ApiRequest& request) override {
    last_timeout = request.timeout;
    if (down) return absl::UnavailableError("connection refused");
    if (request.method != "POST" && spec.empty()) return ApiReply{404};
    if (request.method != "GET") {
      Document document;
      const Field lease = document.Parse(request.body).value();
      const std::string current = spec.empty() ? "" : std::to_string(version);
      if (lease["metadata"]["resourceVersion"].String() != current) return ApiReply{409};
      Store(lease["spec"].ToJson());
      if (std::exchange(lose_reply, false)) return absl::UnavailableError("connection reset");
    }
    return ApiReply{
        200, fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"spec":{}}})", version, spec)};
  }

  void Store(std::string next) {
    spec = std::move(next);
    ++version;
  }
  std::string Get(std::string_view field) const {
    Document document;
    return document.Parse(spec).value()[field].Text();
  }

  std::string spec;
  int version = 0;
  bool down = false;
  bool lose_reply = false;
  absl::Duration last_timeout;
};

LeaseOptions LeaseFor(std::string identity) {
  return {{Symbol("system"), Symbol("berth")}, std::move(identity)};
}

struct LeaseTest : testing::Test {
  // Steps one candidate alone until it leads, or no longer does. Returns the seconds that took.
  int64_t SecondsUntil(LeaseCandidate& candidate, bool leading) {
    const absl::Time start = now;
    while (now < start + absl::Minutes(5)) {
      const absl::Duration wait = candidate.Step({});
      if (candidate.leading() == leading) break;
      now += wait;
    }
    return absl::ToInt64Seconds(now - start);
  }

  absl::Time now = absl::UnixEpoch();
  LeaseServer server;
  LeaseCandidate a{Client(server), LeaseFor("a"), [this] { return now; }};
  LeaseCandidate b{Client(server), LeaseFor("b"), [this] { return now; }};
};

TEST_F(LeaseTest, TheFirstLeadsForAsLongAsItRenews) {
  for (int second = 0; second < 60; ++second, now += absl::Seconds(1)) {
    EXPECT_EQ(a.Step({}), absl::Seconds(1));
    b.Step({});
    ASSERT_TRUE(a.leading() && !b.leading());
  }
  EXPECT_EQ(server.Get("acquireTime"), "1970-01-01T00:00:00.000000Z");
  EXPECT_EQ(server.Get("renewTime"), "1970-01-01T00:00:59.000000Z");
  EXPECT_EQ(server.Get("leaseTransitions"), "0");
}

TEST_F(LeaseTest, AStandbyTakesOverOnceTheRecordHasStoodForItsDuration) {
  a.Step({});
  EXPECT_EQ(SecondsUntil(b, true), 15);
  EXPECT_FALSE(a.leading());
  EXPECT_EQ(server.Get("acquireTime"), "1970-01-01T00:00:15.000000Z");
  EXPECT_EQ(server.Get("leaseTransitions"), "1");
}

TEST_F(LeaseTest, TheHoldersDurationCountsAndItsClockDoesNot) {
  server.Store(R"({"holderIdentity":"c","leaseDurationSeconds":40,)"
               R"("renewTime":"1960-01-01T00:00:00.000000Z"})");
  EXPECT_EQ(SecondsUntil(a, true), 40);
}

TEST_F(LeaseTest, ALeaderThatIsCutOffStopsAtTheDeadlineAndLeadsAgainLater) {
  a.Step({});
  server.down = true;
  EXPECT_EQ(SecondsUntil(a, false), 10);
  server.down = false;
  EXPECT_EQ(SecondsUntil(a, true), 0);
}

TEST_F(LeaseTest, NeitherARequestNorAWaitOutlastsTheDeadline) {
  a.Step({});
  server.down = true;
  now += absl::Milliseconds(9700);
  EXPECT_EQ(a.Step({}), absl::Milliseconds(300));
  EXPECT_EQ(server.last_timeout, absl::Milliseconds(300));
}

TEST_F(LeaseTest, ALeaderStopsAtOnceWhenTheLeaseIsTaken) {
  a.Step({});
  server.Store(R"({"holderIdentity":"c","leaseDurationSeconds":15})");
  EXPECT_EQ(SecondsUntil(a, false), 0);
  a.Release();
  EXPECT_EQ(server.Get("holderIdentity"), "c");
}

TEST_F(LeaseTest, ALostReplyDoesNotCostTheLead) {
  a.Step({});
  server.lose_reply = true;
  EXPECT_EQ(SecondsUntil(a, false), 300);
}

TEST_F(LeaseTest, DeletingTheLeaseDoesNotMakeTwoLeaders) {
  a.Step({});
  b.Step({});
  server.Store("");
  b.Step({});
  a.Step({});
  EXPECT_TRUE(a.leading() && !b.leading());
  EXPECT_EQ(server.Get("holderIdentity"), "a");
}

TEST_F(LeaseTest, AReleasedLeaseIsTakenAtOnce) {
  a.Step({});
  a.Release();
  EXPECT_FALSE(a.leading());
  EXPECT_EQ(SecondsUntil(b, true), 0);
}

TEST_F(LeaseTest, TheLeaseIsReleasedOnlyAfterTheWorkHasEnded) {
  std::stop_source stop;
  std::string holder_at_the_end;
  RunWhileLeading(Client(server), LeaseFor("a"), stop.get_token(),
                  [&](const std::stop_token& leading) {
                    stop.request_stop();
                    SleepFor(absl::Minutes(1), leading);
                    holder_at_the_end = server.Get("holderIdentity");
                  });
  EXPECT_EQ(holder_at_the_end, "a");
  EXPECT_EQ(server.Get("holderIdentity"), "");
}

// Its first renewal heeds neither timeout nor stop, and returns only once the leader has ended.
struct BlockingLeaseServer final : FakeTransport {
  absl::StatusOr<ApiReply> Send(const ApiRequest& request) override {
    if (request.method == "PUT" && !std::exchange(blocked, true))
      deposed_meanwhile = !SleepFor(absl::Seconds(20), deposed.get_token());
    return server.Send(request);
  }

  LeaseServer server;
  std::stop_source deposed;
  bool blocked = false;
  bool deposed_meanwhile = false;
};

TEST(LeaderTest, IsStoppedAtTheDeadlineWhileARenewalBlocksAndLeadsAgainAfterIt) {
  BlockingLeaseServer server;
  LeaseOptions options = LeaseFor("a");
  options.duration = absl::Seconds(1);
  std::stop_source stop;
  int terms = 0;
  RunWhileLeading(Client(server), options, stop.get_token(), [&](const std::stop_token& leading) {
    if (++terms == 2) stop.request_stop();
    if (SleepFor(absl::Seconds(30), leading)) stop.request_stop();
    server.deposed.request_stop();
  });
  EXPECT_TRUE(server.deposed_meanwhile);
  EXPECT_EQ(terms, 2);
}

}  // namespace
}  // namespace berth
