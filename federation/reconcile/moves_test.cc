#include "federation/reconcile/moves.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/property.h"

namespace berth::federation {
namespace {

using testing::ElementsAre;

ReplicaCounts Running(int64_t share, int64_t replicas, int64_t ready) {
  return {share, replicas, ready, ready, replicas - ready, true};
}

TEST(MovesTest, GrowsTheTargetBeforeItShrinksTheSource) {
  EXPECT_THAT(NextCounts({{Running(5, 10, 10), Running(5, 0, 0)}}, 10), ElementsAre(10, 5));
  EXPECT_THAT(NextCounts({{Running(5, 10, 10), Running(5, 5, 2)}}, 10), ElementsAre(8, 5));
  EXPECT_THAT(NextCounts({{Running(5, 8, 8), Running(5, 5, 5)}}, 10), ElementsAre(5, 5));
}

TEST(MovesTest, UnreadyReplicasWaitForReplacementsToo) {
  EXPECT_THAT(NextCounts({{Running(0, 10, 4), Running(10, 0, 0)}}, 10), ElementsAre(10, 10));
  EXPECT_THAT(NextCounts({{Running(0, 10, 4), Running(10, 10, 3)}}, 10), ElementsAre(7, 10));
}

TEST(MovesTest, ALoweredTotalFreesUnreadyReplicasAndThoseWithData) {
  ReplicaCounts copy_counts = Running(2, 10, 4);
  copy_counts.has_data = true;
  EXPECT_THAT(NextCounts({{copy_counts, Running(2, 2, 2)}}, 4), ElementsAre(10, 2));
  copy_counts.lowered = true;
  EXPECT_THAT(NextCounts({{copy_counts, Running(2, 2, 0)}}, 4), ElementsAre(4, 2));
  EXPECT_THAT(NextCounts({{copy_counts, Running(2, 2, 2)}}, 4), ElementsAre(2, 2));
}

TEST(MovesTest, ACopyThatIsOutOfSightNeitherShrinksNorCounts) {
  const ReplicaCounts unseen{.share = 2, .replicas = 5, .ready = 5};
  EXPECT_THAT(NextCounts({{unseen, Running(2, 5, 5)}}, 4), ElementsAre(5, 4));
}

TEST(MovesTest, AReplicaThatMayBeReadyIsTakenToBe) {
  ReplicaCounts rolling = Running(0, 6, 4);
  rolling.expendable = 0;
  EXPECT_THAT(NextCounts({{rolling, Running(6, 6, 3)}}, 6), ElementsAre(5, 6));
  EXPECT_THAT(NextCounts({{rolling, Running(6, 6, 6)}}, 6), ElementsAre(0, 6));
}

TEST(MovesTest, AnyMoveEndsAtItsPlanWithNoDip) {
  CheckProperty([] {
    std::vector<ReplicaCounts> counts_by_copy;
    int64_t total = 0;
    for (int i = Draw(1, 5); i > 0; --i) {
      const int replicas = Draw(0, 8);
      counts_by_copy.push_back(Running(Draw(0, 8), replicas, Draw(0, replicas)));
      total += counts_by_copy.back().share;
    }
    const auto ready = [&] {
      int64_t sum = 0;
      for (const ReplicaCounts& copy_counts : counts_by_copy) sum += copy_counts.ready;
      return sum;
    };
    // In each round at least one pod that can turn ready does, so 40 rounds ready them all.
    for (int round = 0; round < 45; ++round) {
      const int64_t floor = std::min(ready(), total);
      const std::vector<int64_t> counts = NextCounts(counts_by_copy, total);
      for (size_t i = 0; i < counts_by_copy.size(); ++i)
        counts_by_copy[i] = Running(counts_by_copy[i].share, counts[i],
                                    std::min(counts_by_copy[i].ready, counts[i]));
      Require(ready() >= floor, "the ready count does not dip");
      std::ranges::rotate(counts_by_copy, counts_by_copy.begin() +
                                              Draw(0, static_cast<int>(counts_by_copy.size()) - 1));
      const auto starting = std::ranges::find_if(
          counts_by_copy, [](const ReplicaCounts& h) { return h.ready < h.replicas; });
      if (starting != counts_by_copy.end())
        *starting = Running(starting->share, starting->replicas, starting->ready + 1);
    }
    for (const ReplicaCounts& copy_counts : counts_by_copy)
      Require(copy_counts.replicas == copy_counts.share, "the move ends");
  });
}

}  // namespace
}  // namespace berth::federation
