#include "extender/crowd.h"

#include <gmock/gmock.h>

#include <deque>

#include "extender/limits.h"

namespace berth {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr size_t kPlaces = 10;
constexpr size_t kMebibyte = size_t{1} << 20;

struct CrowdTest : testing::Test {
  Crowd::Seat& Arrive() {
    Crowd::Seat& seat =
        seats.emplace_back(crowd, [this, index = seats.size()] { turned_out.push_back(index); });
    seat.Await();
    return seat;
  }

  void Fill() {
    while (seats.size() < kPlaces) Arrive();
  }

  absl::Time now = absl::UnixEpoch();
  Crowd crowd{[this] { return now; }};
  std::deque<Crowd::Seat> seats;
  std::vector<size_t> turned_out;
};

TEST_F(CrowdTest, TurnsNobodyOutWhileThereIsRoom) {
  Arrive();
  now += absl::Hours(1);
  EXPECT_TRUE(crowd.MakeRoom(kPlaces));
  EXPECT_THAT(turned_out, IsEmpty());
}

TEST_F(CrowdTest, WhenFullTurnsOutWhoeverHasBeenAwaitedLongest) {
  ASSERT_TRUE(Arrive().Work(100));
  Arrive();
  now += absl::Seconds(1);
  Fill();
  now += absl::Seconds(1);
  EXPECT_TRUE(crowd.MakeRoom(kPlaces));
  EXPECT_TRUE(crowd.MakeRoom(kPlaces));
  EXPECT_THAT(turned_out, ElementsAre(1));
  EXPECT_FALSE(seats[1].Hold(1));
  EXPECT_FALSE(seats[1].Work(1));
}

TEST_F(CrowdTest, ABurstWaitsItsTurn) {
  Fill();
  EXPECT_FALSE(crowd.MakeRoom(kPlaces));
  for (Crowd::Seat& seat : seats) ASSERT_TRUE(seat.Work(200));
  now += absl::Minutes(1);
  EXPECT_FALSE(crowd.MakeRoom(kPlaces));
  seats.pop_back();
  EXPECT_TRUE(crowd.MakeRoom(kPlaces));
  EXPECT_THAT(turned_out, IsEmpty());
}

TEST_F(CrowdTest, StalledBytesMakeWayForSmallAndPromptOnes) {
  ASSERT_TRUE(Arrive().Hold(1000));
  ASSERT_TRUE(Arrive().Hold(40 * kMebibyte));
  now += absl::Seconds(1);
  ASSERT_TRUE(Arrive().Hold(40 * kMebibyte));
  now += absl::Seconds(1);
  EXPECT_TRUE(Arrive().Hold(60 * kMebibyte));
  EXPECT_THAT(turned_out, ElementsAre(1));
}

TEST_F(CrowdTest, OneWhoWouldHoldMoreThanAllMayGoesItself) {
  EXPECT_FALSE(Arrive().Hold(limits::kHeldBytes + 1));
  EXPECT_TRUE(Arrive().Hold(limits::kHeldBytes));
}

TEST_F(CrowdTest, LargeBodiesInWorkKeepOutOnlyLargeOnes) {
  ASSERT_TRUE(Arrive().Work(limits::kBodyBytes));
  EXPECT_FALSE(Arrive().Work(2 * kMebibyte));
  EXPECT_TRUE(Arrive().Work(kMebibyte));
  seats[0].Await();
  EXPECT_TRUE(seats[1].Work(2 * kMebibyte));
}

}  // namespace
}  // namespace berth
