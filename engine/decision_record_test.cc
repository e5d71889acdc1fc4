#include "engine/decision_record.h"

#include <gtest/gtest.h>

#include "engine/engine_fixture.h"

namespace berth {
namespace {

class Recording : public EngineFixture {
 protected:
  explicit Recording(Mode mode = Mode::kDecide) : EngineFixture(mode) {
    for (const std::string_view cpu : {"1", "4", "16", "8", "32"})
      AddNode(fmt::format("n{}", cpu), cpu);
  }

  DecisionRecord RecordAtBind(const PodBuilder& pod, std::string_view node) {
    const Labels annotations = BeginBind(pod, node).value().value_or(Labels());
    return DecisionRecord::Parse(annotations[names::kDecision].view()).value();
  }

  const PodBuilder pod_ = Requesting("p", "2");
};

class RecordingAdvice : public Recording {
 protected:
  RecordingAdvice() : Recording(Mode::kAdvise) {}
};

TEST_F(Recording, TheBindingHasTheBestThreeAsTheyWereAtFilter) {
  ASSERT_EQ(Filter(pod_), "n32");
  engine_.Apply(Requesting("later", "30").On("n32").Shared());
  const DecisionRecord record = RecordAtBind(pod_, "n32");
  EXPECT_EQ(record.nodes, (std::vector{Symbol("n32"), Symbol("n16"), Symbol("n8")}));
  EXPECT_EQ(std::pair(record.feasible, record.candidates), std::pair(4, 5));
  EXPECT_THAT(record.scores, testing::Contains(testing::Pair(Symbol("NodeResourcesFit"),
                                                             std::vector{93, 87, 75})));
}

TEST_F(Recording, AnOnlyChoiceHasNoScores) {
  ASSERT_EQ(Filter(pod_, {"n1", "n4"}), "n4");
  EXPECT_EQ(
      RecordAtBind(pod_, "n4").ToJson(),
      R"({"profile":"berth","basis":"scores","candidates":2,"feasible":1,"nodes":["n4"],"scores":{}})");
}

TEST_F(Recording, AGroupsMemberKeepsTheScoresOfThePlan) {
  const auto member = [](std::string_view name) {
    return Requesting(name, "2")
        .OwnedBy("Job", "job")
        .Annotation("berth.dev/group-size", "2")
        .Annotation("berth.dev/group-start", "together");
  };
  for (const std::string_view name : {"a", "b"}) engine_.Apply(member(name).Shared());
  const std::string first = Filter(member("a"));
  Filter(member("b"));
  for (const std::string_view name : {"a", "b"})
    engine_.AwaitGroup(member(name).Shared(), absl::ZeroDuration()).IgnoreError();
  const DecisionRecord record = RecordAtBind(member("a"), first);
  EXPECT_EQ(record.basis, DecisionRecord::Basis::kGroup);
  EXPECT_EQ(record.nodes.size(), 3);
}

TEST_F(RecordingAdvice, TheWinnerIsKubeSchedulersChoice) {
  const PodBuilder pod = Requesting("p", "2").OfDeployment("web");
  Filter(pod);
  ASSERT_TRUE(engine_.Prioritize({.pod = pod.Shared(), .every_node = true}).ok());
  const DecisionRecord record = RecordAtBind(pod, "n8");
  EXPECT_EQ(record.basis, DecisionRecord::Basis::kScheduler);
  EXPECT_EQ(record.nodes, (std::vector{Symbol("n8"), Symbol("n4"), Symbol("n16")}));
  EXPECT_THAT(record.scores, testing::Contains(testing::Key(Symbol("ClusterSpread"))));
}

TEST(DecisionRecord, OneThatWasEditedIsAnError) {
  for (const std::string_view text :
       {"", "[]", R"({"profile":"p","basis":"scores","nodes":[]})",
        R"({"profile":"p","basis":"luck","nodes":["a"]})",
        R"({"profile":"p","basis":"scores","nodes":["a"],"scores":{"X":[1,2]}})"})
    EXPECT_FALSE(DecisionRecord::Parse(text).ok()) << text;
}

}  // namespace
}  // namespace berth
