#include "federation/reconcile/health.h"

#include <gtest/gtest.h>

namespace berth::federation {
namespace {

using enum Probe::Sight;

// With the default timing: a minute to fail over, and five to fail back.
class HealthTest : public testing::Test {
 protected:
  Footing At(int seconds, Probe::Sight sight, bool sees_any = true) {
    return health_.Advance(sight, sees_any, {}, absl::FromUnixSeconds(seconds));
  }

 private:
  Health health_{false};
};

TEST_F(HealthTest, ShortOutagesDoNotAddUp) {
  EXPECT_EQ(At(0, kNone), Footing::kInDoubt);
  EXPECT_EQ(At(59, kNone), Footing::kInDoubt);
  EXPECT_EQ(At(61, kCatchingUp), Footing::kInDoubt);
  EXPECT_EQ(At(62, kCurrent), Footing::kUp);
  EXPECT_EQ(At(63, kNone), Footing::kInDoubt);
  EXPECT_EQ(At(122, kNone), Footing::kInDoubt);
}

TEST_F(HealthTest, FailbackWaitsForUnbrokenHealth) {
  At(0, kNone);
  EXPECT_EQ(At(60, kNone), Footing::kFailedOver);
  EXPECT_EQ(At(100, kCurrent), Footing::kRecovering);
  EXPECT_EQ(At(300, kNone), Footing::kFailedOver);
  EXPECT_EQ(At(310, kCurrent), Footing::kRecovering);
  EXPECT_EQ(At(609, kCurrent), Footing::kRecovering);
  EXPECT_EQ(At(610, kCurrent), Footing::kUp);
}

TEST_F(HealthTest, TimeWithNoMemberInSightDoesNotCount) {
  At(0, kNone);
  EXPECT_EQ(At(1000, kNone, /*sees_any=*/false), Footing::kInDoubt);
  EXPECT_EQ(At(1001, kNone), Footing::kInDoubt);
  EXPECT_EQ(At(1061, kNone), Footing::kFailedOver);
}

}  // namespace
}  // namespace berth::federation
