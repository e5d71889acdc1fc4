#include "engine/cycle.h"

#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"

namespace berth {
namespace {

// Scores a node by its "score" label, and fails on one that has none.
class LabelScore final : public ScorePlugin {
 public:
  absl::StatusOr<int64_t> Score(const Pod& /*pod*/, const NodeInfo& node) const override {
    const Symbol* score = node.labels().Find(Symbol("score"));
    if (score == nullptr) return absl::InvalidArgumentError("no label");
    return std::stoll(score->str());
  }
};

class CycleTest : public testing::Test {
 protected:
  absl::StatusOr<std::string> Best(Origin origin = Origin::kBerth, Mode mode = Mode::kDecide) {
    const Profile profile{
        .mode = mode, .plugins = {{Symbol("Label"), origin, 2, std::make_shared<LabelScore>()}}};
    const Pod pod = PodBuilder("p").Build();
    ASSIGN_OR_RETURN(Cycle cycle, Cycle::Prepare(profile, {pod, cluster_}));
    ASSIGN_OR_RETURN(const NodeInfo* best, cycle.Best(cluster_.nodes()));
    return best->name().str();
  }
  void Add(std::string_view name, std::string_view score) {
    NodeBuilder(name).Label("score", score).AddTo(cluster_);
  }

  ClusterState cluster_;
};

TEST_F(CycleTest, TakesTheHighestScoreAndThenTheLowestName) {
  Add("c", "9");
  Add("b", "9");
  Add("a", "8");
  EXPECT_THAT(Best(), IsOkAndHolds("b"));
}

TEST_F(CycleTest, LeavesStockScoresToTheSchedulerInAdviseMode) {
  Add("b", "9");
  Add("a", "8");
  EXPECT_THAT(Best(Origin::kStock, Mode::kDecide), IsOkAndHolds("b"));
  EXPECT_THAT(Best(Origin::kStock, Mode::kAdvise), IsOkAndHolds("a"));
}

TEST_F(CycleTest, BlamesThePluginForItsFaults) {
  Add("a", "1");
  Add("b", "101");
  EXPECT_THAT(Best(), StatusIs(absl::StatusCode::kInternal,
                               "plugin Label failed: score 101 is not from 0 to 100"));
  NodeBuilder("b").AddTo(cluster_);
  EXPECT_THAT(Best(), StatusIs(absl::StatusCode::kInternal, "plugin Label failed: no label"));
}

}  // namespace
}  // namespace berth
