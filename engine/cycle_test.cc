#include "engine/cycle.h"

#include "engine/schedule.h"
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
        .mode = mode,
        .plugins = {{Symbol("Label"), origin, 2, std::make_shared<LabelScore>(), true, skipped_}}};
    const Pod pod = PodBuilder("p").Build();
    Cycle cycle = Cycle::Prepare(profile, {pod, cluster_});
    BERTH_ASSIGN_OR_RETURN(const NodeInfo* best, SelectNode(cycle, cluster_.nodes()));
    return best->name().str();
  }
  void Add(std::string_view name, std::string_view score) {
    NodeBuilder(name).Label("score", score).AddTo(cluster_);
  }

  ClusterState cluster_;
  bool skipped_ = false;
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

TEST_F(CycleTest, CatchesWhatAPluginThrows) {
  Add("a", "1");
  Add("b", "many");
  EXPECT_THAT(Best(), FailsWith("plugin Label failed: it threw"));
}

TEST_F(CycleTest, UsesNoScoreOfAPluginThatIsSkippedForOneBadOne) {
  skipped_ = true;
  Add("a", "1");
  Add("b", "100");
  Add("c", "101");
  EXPECT_THAT(Best(), IsOkAndHolds("a"));
}

// It refuses the first node, and then fails.
class HalfFilter final : public Plugin {
 public:
  absl::StatusOr<Stages> Prepare(const CycleInput& /*input*/) const override {
    return Stages{.filter = [](NodeSpan, std::span<Verdict> verdicts) {
      verdicts[0] = Verdict::Refused("first");
      return absl::InternalError("broke");
    }};
  }
};

TEST_F(CycleTest, AFailingFilterRefusesAllOrNone) {
  Add("a", "1");
  Add("b", "1");
  const Pod pod = PodBuilder("p").Build();
  for (const bool skipped : {false, true}) {
    std::string reported;
    const Profile profile{.plugins = {{.name = Symbol("Half"),
                                       .plugin = std::make_shared<HalfFilter>(),
                                       .skipped_on_failure = skipped}},
                          .report_fault = [&](const Symbol& plugin, const absl::Status& fault) {
                            reported += plugin.str() + Message(fault);
                          }};
    Cycle cycle = Cycle::Prepare(profile, {pod, cluster_});
    EXPECT_EQ(cycle.Filter(cluster_.nodes()).passed.size(), skipped ? 2 : 0);
    EXPECT_EQ(reported, "Halfbroke");
  }
}

class Thrower final : public Plugin {
 public:
  absl::StatusOr<Stages> Prepare(const CycleInput& /*input*/) const override {
    return Stages{.filter = EachNode([](const NodeInfo&) { return Verdict::Refused("no"); }),
                  .explain = [](const NodeInfo&) -> Findings { throw std::runtime_error("x"); },
                  .notes = []() -> std::vector<std::string> { throw std::runtime_error("x"); },
                  .room = [](const NodeInfo&) -> int64_t { throw std::runtime_error("x"); }};
  }
};

TEST_F(CycleTest, GoesOnWithoutWhatAPluginFailsToExplainOrCount) {
  Add("a", "1");
  const Pod pod = PodBuilder("p").Build();
  int faults = 0;
  const Profile profile{.plugins = {{.plugin = std::make_shared<Thrower>()}},
                        .report_fault = [&](const Symbol&, const absl::Status&) { ++faults; }};
  Cycle cycle = Cycle::Prepare(profile, {pod, cluster_});
  EXPECT_EQ(cycle.Explain(cluster_.nodes())[0][0].finding.message, "no");
  EXPECT_TRUE(cycle.Notes().empty());
  EXPECT_EQ(cycle.Room(cluster_.nodes()), std::nullopt);
  EXPECT_EQ(faults, 3);
}

}  // namespace
}  // namespace berth
