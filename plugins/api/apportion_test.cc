#include "plugins/api/apportion.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <vector>

#include "tests/support/property.h"

namespace berth {
namespace {

constexpr int64_t kHugeWeight = std::numeric_limits<int64_t>::max();
constexpr int64_t kHugeCount = std::numeric_limits<int32_t>::max();

TEST(ApportionTest, AgreesWithHandingOutOneAtATime) {
  CheckProperty([] {
    std::vector<Bidder> bidders(Draw(1, 6));
    const int64_t scale = Draw(0, 1) == 0 ? 1 : kHugeWeight / 9;
    for (size_t i = 0; i < bidders.size(); ++i) {
      const int64_t held = Draw(0, 1) == 0 ? 0 : Draw(0, 50);
      bidders[i] = {Draw(0, 9) * scale, held, held + Draw(0, 400), Draw(0, 1), i};
    }
    std::vector<Bidder> slowly = bidders;
    int64_t left = Draw(0, 900);
    const int64_t unplaced = Apportion(bidders, left);
    for (; left > 0 && std::ranges::any_of(slowly, &Bidder::CanDraw); --left) {
      ++std::ranges::min_element(slowly, [](const Bidder& a, const Bidder& b) {
          return a.CanDraw() && (!b.CanDraw() || DrawsBefore(a, b));
        })->held;
    }
    Require(
        unplaced == left && std::ranges::equal(bidders, slowly, {}, &Bidder::held, &Bidder::held),
        "the same division");
  });
}

TEST(ApportionTest, IsExactAtTheLargestNumbers) {
  std::vector<Bidder> bidders(1000);
  for (size_t i = 0; i < bidders.size(); ++i) {
    bidders[i] = {
        .weight = kHugeWeight / static_cast<int64_t>(i + 1), .ceiling = kHugeCount, .tie_break = i};
  }
  EXPECT_EQ(Apportion(bidders, kHugeCount), 0);
  int64_t sum = 0;
  const Bidder next = std::ranges::min(bidders, DrawsBefore);
  for (Bidder bidder : bidders) {
    sum += bidder.held--;
    EXPECT_TRUE(DrawsBefore(bidder, next))
        << "its last draw comes before every draw that was not made";
  }
  EXPECT_EQ(sum, kHugeCount);
}

}  // namespace
}  // namespace berth
