#include "kube/client/reflector.h"

#include <atomic>
#include <deque>
#include <latch>
#include <mutex>

#include "base/clock.h"
#include "base/text.h"
#include "kube/client/informers.h"
#include "plugins/testing/matchers.h"
#include "tests/support/fake_transport.h"

namespace berth {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

std::string NameOf(const Object& object) {
  return object.key.name.str() + (object.unreadable.empty() ? "" : "?");
}

struct RecordingSink final : ObjectSink {
  void Apply(ObjectPtr object) override { Note("+" + NameOf(*object)); }
  void Remove(const Object& object) override { Note("-" + object.key.name.str()); }
  void Replace(Kind /*kind*/, std::vector<ObjectPtr> objects, absl::Time /*as_of*/) override {
    std::string names;
    for (const ObjectPtr& object : objects) names += NameOf(*object);
    Note("[" + names + "]");
  }
  void Note(const std::string& event) {
    const std::lock_guard lock(mutex);
    events += event;
  }

  std::mutex mutex;
  std::string events;
};

struct ScriptedTransport final : FakeTransport {
  absl::StatusOr<ApiReply> Send(const ApiRequest& request) override {
    paths.push_back(request.path);
    if (replies.empty()) return absl::UnavailableError("connection refused");
    ApiReply reply = std::move(replies.front());
    replies.pop_front();
    if (!request.on_line || reply.code != 200) return reply;
    for (const std::string_view line : Split(Trim(reply.body), "\n")) {
      if (line.empty() || !request.on_line(line)) break;
    }
    return ApiReply{200};
  }

  std::deque<ApiReply> replies;
  std::vector<std::string> paths;
};

std::string Item(std::string_view name, int version, std::string_view spec = "{}") {
  return fmt::format(R"({{"metadata":{{"name":"{}","resourceVersion":"{}"}},"spec":{}}})", name,
                     version, spec);
}

ApiReply Page(std::string_view items, int version, std::string_view next = "") {
  return {200,
          fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})",
                      version, next, items)};
}

std::string Event(std::string_view type, std::string_view object) {
  return fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, object);
}

struct ReflectorTest : testing::Test {
  // Steps until the replies are used up.
  void Play(std::deque<ApiReply> replies) {
    transport.replies = std::move(replies);
    while (!transport.replies.empty()) transport.Step(reflector);
  }

  ScriptedTransport transport;
  RecordingSink sink;
  Reflector reflector{ApiKindOf(Kind::kPod), sink, absl::Minutes(10)};
};

TEST_F(ReflectorTest, ListsEveryPageAndThenWatchesFromThatVersion) {
  Play({Page(Item("a", 1), 5, "x+y"),
        Page(Item("b", 2), 5),
        {200, Event("ADDED", Item("c", 6)) + Event("DELETED", Item("a", 7))}});
  EXPECT_EQ(sink.events, "[ab]+c-a");
  EXPECT_THAT(transport.paths[1], EndsWith("&continue=x%2By"));
  EXPECT_THAT(transport.paths[2], HasSubstr("&allowWatchBookmarks=true&resourceVersion=5&"));
}

TEST_F(ReflectorTest, ResumesFromABookmarkAfterAFailure) {
  Play({Page("", 5), {200, Event("BOOKMARK", Item("", 9))}, {503}, {200}});
  EXPECT_EQ(sink.events, "[]");
  EXPECT_THAT(transport.paths[3], HasSubstr("&resourceVersion=9&"));
}

TEST_F(ReflectorTest, ListsAgainWhenItsVersionIsGone) {
  Play({Page(Item("a", 1), 5),
        {410},
        Page(Item("b", 6), 6),
        {200, Event("ERROR", R"({"code":410})")},
        Page(Item("c", 7), 7)});
  EXPECT_EQ(sink.events, "[a][b][c]");
}

TEST_F(ReflectorTest, DeliversNothingOfABrokenList) {
  Play({Page(Item("a", 1), 5, "next"),
        {410},
        {200, "<html>"},
        {200, R"({"metadata":{"resourceVersion":"5"},"items":7})"}});
  EXPECT_EQ(sink.events, "");
  EXPECT_EQ(reflector.current_at(), absl::InfinitePast());
}

TEST_F(ReflectorTest, KeepsItsPlaceWhenToldToSlowDown) {
  const ApiReply busy{429, "", absl::Microseconds(1)};
  Play({Page(Item("a", 1), 5, "next"),
        busy,
        Page(Item("b", 2), 5),
        busy,
        {200, Event("ERROR", R"({"code":429})")},
        {200, Event("ADDED", Item("c", 6))}});
  EXPECT_EQ(sink.events, "[ab]+c");
}

TEST_F(ReflectorTest, DeliversAnUnreadableObjectAsSuchAndGoesOn) {
  const std::string deep = R"({"x":)" + std::string(9000, '[') + std::string(9000, ']') + '}';
  for (const std::string& spec : {std::string(R"({"priority":"high"})"), deep}) {
    const std::string bad = Item("a", 6, spec);
    Play({Page(bad + "," + Item("b", 1), 5),
          {200, Event("MODIFIED", bad) + Event("ADDED", Item("c", 7)) + Event("DELETED", bad)},
          {410}});
    EXPECT_EQ(std::exchange(sink.events, ""), "[a?b]+a?+c-a");
  }
}

TEST_F(ReflectorTest, BacksOffUpToTenSecondsUntilAWatchWorks) {
  for (const int most : {200, 400, 800, 1600, 3200, 6400, 10'000, 10'000}) {
    const absl::Duration wait = transport.Step(reflector);
    EXPECT_TRUE(wait > absl::Milliseconds(most / 2) && wait <= absl::Milliseconds(most)) << wait;
  }
  Play({Page("", 5), {200, Event("BOOKMARK", Item("", 6))}});
  transport.replies = {{200}};  // A watch that ends at once is a failure too.
  const absl::Duration wait = transport.Step(reflector);
  EXPECT_TRUE(wait > absl::ZeroDuration() && wait <= absl::Milliseconds(200)) << wait;
}

TEST_F(ReflectorTest, ListsAtOnceAfterThe410ThatEndsAnOutageButBacksOffFromMore) {
  Play({Page("", 5), {503}, {503}, {503}, {503}, {503}, {503}, {503}});
  for (const int most : {200, 400, 800}) {
    transport.replies = {{410}, Page("", 6)};
    const absl::Duration wait = transport.Step(reflector);
    EXPECT_TRUE(wait > absl::Milliseconds(most / 2) && wait <= absl::Milliseconds(most)) << wait;
    transport.Step(reflector);
  }
}

TEST_F(ReflectorTest, AMissingCustomResourceIsAnEmptyOne) {
  Reflector replicas(ApiKindOf(Kind::kVolumeReplica), sink, absl::Minutes(1));
  transport.replies = {{404}, Page(Item("a", 1), 5)};
  EXPECT_EQ(transport.Step(replicas), absl::Seconds(10));
  transport.Step(replicas);
  EXPECT_EQ(sink.events, "[][a]");
}

TEST_F(ReflectorTest, AnOptionalKindThatFailsKeepsItsObjects) {
  Reflector replicas(ApiKindOf(Kind::kVolumeReplica), sink, absl::Minutes(1));
  transport.replies = {
      Page(Item("a", 1), 5), {500}, {200, Event("ERROR", R"({"code":500})")}, {500}};
  while (!transport.replies.empty()) transport.Step(replicas);
  EXPECT_EQ(sink.events, "[a]");
}

// Lists are empty. Watches, and the list of the kind that is `held`, never answer.
struct SilentTransport final : FakeTransport {
  explicit SilentTransport(Kind held_kind) : held(ApiKindOf(held_kind).ListPath()) {}

  absl::StatusOr<ApiReply> Send(const ApiRequest& request) override {
    if (!request.on_line && !request.path.starts_with(held)) return Page("", 1);
    waiting.count_down();
    SleepFor(absl::Hours(1), request.stop);
    return absl::CancelledError("stopped");
  }

  std::string held;
  std::latch waiting{std::ranges::count(ApiKinds(), true, &ApiKind::scheduling)};
};

std::vector<Informers::Feed> SchedulingFeeds(ObjectSink& sink) {
  std::vector<Informers::Feed> feeds;
  for (const ApiKind& kind : ApiKinds()) {
    if (kind.scheduling) feeds.push_back({&kind, &sink});
  }
  return feeds;
}

absl::Status InformersStatus(Kind held, absl::Duration max_age) {
  SilentTransport transport(held);
  RecordingSink sink;
  const Informers informers(Client(transport), SchedulingFeeds(sink), max_age);
  transport.waiting.wait();
  return informers.Check();
}

TEST(InformersTest, IsReadyWhileEveryRequiredKindIsListedAndHeardFrom) {
  EXPECT_THAT(InformersStatus(Kind::kPod, absl::Hours(1)), FailsWith("pods have not been listed"));
  EXPECT_THAT(InformersStatus(Kind::kVolumeReplica, absl::Hours(1)), IsOk());
  EXPECT_THAT(InformersStatus(Kind::kVolumeReplica, absl::Nanoseconds(1)),
              FailsWith("been silent"));
}

// Every kind is empty and current, except that the optional one answers with `code`, or with 0
// never.
struct OptionalKindServer final : FakeTransport {
  absl::StatusOr<ApiReply> Send(const ApiRequest& request) override {
    const bool optional = request.path.starts_with("/apis/longhorn.io/");
    if (optional && code != 0 && code != 200) return ApiReply{code};
    if (!request.on_line && (!optional || code == 200)) return Page("", 1);
    while (SleepFor(absl::Milliseconds(10), request.stop)) {
      if (request.on_line && (!optional || code == 200))
        request.on_line(Event("BOOKMARK", Item("", 2)));
    }
    return absl::CancelledError("stopped");
  }

  std::atomic<int> code = 200;
};

struct OptionalKindTest : testing::Test {
  bool BecomesCurrentWithout(const std::vector<const ApiKind*>& kinds) const {
    const absl::Time deadline = SteadyNow() + absl::Seconds(20);
    while (!informers->IsCurrent() || informers->Unavailable() != kinds) {
      if (SteadyNow() > deadline) return false;
      SleepFor(absl::Milliseconds(5), {});
    }
    return true;
  }
  void Start(int code, absl::Duration max_age) {
    informers.reset();
    server.code = code;
    informers.emplace(Client(server), SchedulingFeeds(sink), max_age);
  }

  const ApiKind* replicas = &ApiKindOf(Kind::kVolumeReplica);
  OptionalKindServer server;
  RecordingSink sink;
  std::optional<Informers> informers;
};

TEST_F(OptionalKindTest, OneThatFailsIsUnavailableUnlessItIsAbsent) {
  for (const int code : {403, 500}) {
    Start(code, absl::Hours(1));
    EXPECT_TRUE(BecomesCurrentWithout({replicas})) << code;
  }
  server.code = 200;
  EXPECT_TRUE(BecomesCurrentWithout({}));
  Start(404, absl::Hours(1));
  EXPECT_TRUE(BecomesCurrentWithout({}));
}

TEST_F(OptionalKindTest, OneWhoseListOrWatchStallsIsUnavailable) {
  Start(0, absl::Milliseconds(300));
  EXPECT_TRUE(BecomesCurrentWithout({replicas}));
  Start(200, absl::Milliseconds(300));
  EXPECT_TRUE(BecomesCurrentWithout({}));
  server.code = 0;
  EXPECT_TRUE(BecomesCurrentWithout({replicas}));
}

TEST(InformersTest, IsNotCurrentUntilAnOptionalKindHasBeenTried) {
  SilentTransport transport(Kind::kVolumeReplica);
  RecordingSink sink;
  const Informers informers(Client(transport), SchedulingFeeds(sink), absl::Hours(1));
  transport.waiting.wait();
  EXPECT_FALSE(informers.IsCurrent());
}

}  // namespace
}  // namespace berth
