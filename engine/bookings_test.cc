#include <atomic>
#include <thread>

#include "engine/engine_fixture.h"
#include "tests/support/objects.h"
#include "tests/support/property.h"

namespace berth {
namespace {

// One node with room for one of the two pods.
class BookingsTest : public EngineFixture {
 protected:
  BookingsTest() { AddNode("a", "4"); }

  PodBuilder first_ = Requesting("first", "3");
  PodBuilder second_ = Requesting("second", "3");
};

TEST_F(BookingsTest, HoldTheRoomUntilTheyExpire) {
  EXPECT_EQ(Filter(first_), "a");
  now_ += absl::Seconds(9);
  EXPECT_EQ(Filter(second_), "");
  now_ += absl::Seconds(1);
  EXPECT_EQ(Filter(second_), "a");
}

TEST_F(BookingsTest, AreReplacedByThePodsNextFilter) {
  EXPECT_EQ(Filter(first_), "a");
  EXPECT_EQ(Filter(first_), "a");
  EXPECT_EQ(engine_.CountBookings(), 1);
  EXPECT_EQ(Filter(first_, {"gone"}), "");
  EXPECT_EQ(engine_.CountBookings(), 0);
}

TEST_F(BookingsTest, AreNeitherMadeNorMovedByADryRun) {
  EXPECT_EQ(Filter(second_, {}, {.dry_run = true}), "a");
  EXPECT_EQ(Filter(first_), "a");
  EXPECT_EQ(Filter(first_, {}, {.dry_run = true}), "a");
  EXPECT_THAT(engine_.BeginBind(first_.Shared(), {.node = Symbol("a"), .dry_run = true}),
              IsOkAndHolds(std::nullopt));
  EXPECT_EQ(Filter(second_), "");
}

TEST_F(BookingsTest, GiveWayToThePodWhenTheWatchShowsItBound) {
  EXPECT_EQ(Filter(first_), "a");
  engine_.Apply(first_.On("a").Shared());
  EXPECT_EQ(engine_.CountBookings(), 0);
  now_ += absl::Hours(1);
  EXPECT_EQ(Filter(second_), "");
  EXPECT_EQ(Filter(Requesting("small", "1")), "a");
}

TEST_F(BookingsTest, EndWithThePodHoweverItGoes) {
  const std::function<void()> endings[] = {
      [&] { engine_.Remove(first_.Build()); },
      [&] { engine_.Apply(PodBuilder(first_).Deleting().Shared()); },
      [&] { engine_.Apply(PodBuilder(first_).Uid("recreated").Shared()); },
      [&] { engine_.Replace(Kind::kPod, {}, now_); },
  };
  for (const auto& end : endings) {
    engine_.Apply(first_.Shared());
    ASSERT_EQ(Filter(first_), "a");
    ASSERT_THAT(BeginBind(first_, "a"), IsOk());
    end();
    EXPECT_EQ(Filter(second_, {}, {.dry_run = true}), "a");
    engine_.EndBind(first_.Shared(), BindOutcome::kBound);
    EXPECT_EQ(engine_.CountBookings(), 0);
  }
}

TEST_F(BookingsTest, OutliveOnlyAListThatMayHaveMissedThePod) {
  EXPECT_EQ(Filter(first_), "a");
  engine_.Replace(Kind::kPod, {}, now_ - absl::Seconds(1));
  EXPECT_EQ(engine_.CountBookings(), 1);
  engine_.Replace(Kind::kPod, {}, now_ + absl::Seconds(1));
  EXPECT_EQ(engine_.CountBookings(), 0);
}

TEST_F(BookingsTest, LastWhileAClaimIsBeingProvisioned) {
  engine_.Apply(ParseObject<StorageClass>(R"(
{kind: StorageClass, metadata: {name: s}, provisioner: p, volumeBindingMode: WaitForFirstConsumer})"));
  auto claim = std::make_shared<Claim>(*ParseObject<Claim>(R"(
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {volume.kubernetes.io/selected-node: a}}
spec: {storageClassName: s})"));
  engine_.Apply(claim);
  EXPECT_EQ(Filter(first_.Mount("data")), "a");
  now_ += absl::Minutes(9);
  EXPECT_EQ(Filter(second_), "");

  claim = std::make_shared<Claim>(*claim);
  claim->selected_node = Symbol();
  engine_.Apply(claim);
  now_ += absl::Seconds(10);
  EXPECT_EQ(Filter(second_), "a");
}

TEST_F(BookingsTest, FollowTheOutcomeOfTheBind) {
  const struct {
    BindOutcome outcome;
    size_t at_once;
    size_t after_a_minute;
  } cases[] = {
      {BindOutcome::kRefused, 0, 0}, {BindOutcome::kUnknown, 1, 0}, {BindOutcome::kBound, 1, 1}};
  for (const auto& c : cases) {
    ASSERT_THAT(BeginBind(first_, "a"), IsOk());
    now_ += absl::Minutes(1);
    EXPECT_EQ(engine_.CountBookings(), 1) << "while the bind is in flight";
    engine_.EndBind(first_.Shared(), c.outcome);
    EXPECT_EQ(engine_.CountBookings(), c.at_once);
    now_ += absl::Minutes(1);
    EXPECT_EQ(engine_.CountBookings(), c.after_a_minute);
  }
}

TEST_F(BookingsTest, DoNotMoveOnceTheBindHasBegun) {
  AddNode("b", "64");
  ASSERT_THAT(BeginBind(first_, "a"), IsOk());
  EXPECT_EQ(Filter(first_), "a");
  EXPECT_THAT(BeginBind(first_, "b"), FailsWith("already bound to a"));
  engine_.EndBind(first_.Shared(), BindOutcome::kBound);
  EXPECT_THAT(BeginBind(first_, "a"), IsOkAndHolds(std::nullopt));
}

TEST_F(BookingsTest, AreCheckedAgainByABindThatFindsNone) {
  EXPECT_EQ(Filter(first_), "a");
  now_ += absl::Minutes(1);
  EXPECT_EQ(Filter(second_), "a");
  EXPECT_THAT(BeginBind(first_, "a"), StatusIs(absl::StatusCode::kFailedPrecondition,
                                               "Berth NodeResourcesFit: insufficient cpu"));
  EXPECT_THAT(BeginBind(first_, "gone"), FailsWith("no such node"));
}

TEST_F(BookingsTest, GoToExactlyAsManyConcurrentCallersAsFit) {
  std::atomic<int> placed = 0;
  std::vector<std::jthread> callers;
  callers.reserve(16);
  for (int i = 0; i < 16; ++i) {
    callers.emplace_back(
        [&, i] { placed += Filter(Requesting(std::to_string(i), "1")) == "a" ? 1 : 0; });
  }
  callers.clear();
  EXPECT_EQ(placed, 4);
}

TEST_F(BookingsTest, NeverLetMorePodsBeBoundThanFit) {
  CheckProperty([&] {
    engine_.Replace(Kind::kPod, {}, absl::InfiniteFuture());
    std::map<int, PodBuilder> bound;
    for (int step = 0; step < 60; ++step) {
      const int id = Draw(0, 7);
      const PodBuilder pod = Requesting(std::to_string(id), "1");
      const int action = Draw(0, 4);
      if (action == 0) Filter(pod);
      if (action == 1) now_ += absl::Seconds(6);
      if (action == 2 && BeginBind(pod, "a").value_or(std::nullopt)) {
        engine_.EndBind(pod.Shared(), BindOutcome::kBound);
        bound.emplace(id, PodBuilder(pod).On("a"));
      }
      if (action == 3 && bound.contains(id)) engine_.Apply(bound.at(id).Shared());
      if (action == 4 && bound.erase(id) > 0) engine_.Remove(pod.Build());
      Require(bound.size() <= 4, "at most four are bound");
    }
  });
}

}  // namespace
}  // namespace berth
