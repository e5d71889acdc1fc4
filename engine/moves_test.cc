#include <gtest/gtest.h>

#include "base/file.h"
#include "engine/engine_fixture.h"
#include "kube/model/workload.h"
#include "tests/support/objects.h"

namespace berth {
namespace {

// web-0 runs on a, and is to move to b. Node c is the emptiest, so the scores would pick it.
class Moving : public EngineFixture {
 protected:
  Moving() {
    AddNode("a", "2");
    AddNode("b", "1");
    AddNode("c", "8");
    AddController("berth");
    engine_.Apply(Web("web-0").On("a").Shared());
  }

  static PodBuilder Web(std::string_view name) {
    return Requesting(name, "1").OwnedBy("ReplicaSet", "web");
  }
  void AddController(std::string_view scheduler) {
    engine_.Apply(ParseObject<ReplicaSet>(fmt::format(
        "{{apiVersion: apps/v1, kind: ReplicaSet, metadata: {{name: web}}, "
        "spec: {{template: {{spec: {{schedulerName: {}, containers: [{{name: c}}]}}}}}}}}",
        scheduler)));
  }
  // Sets web-0's condition, and returns the answer.
  std::string Ask(MoveState state = MoveState::kRequested, std::string_view node = "b") {
    auto pod = std::make_shared<Pod>(Web("web-0").On("a").Build());
    pod->move_state = state;
    pod->move_message = Symbol(node);
    engine_.Apply(std::move(pod));
    return Answer();
  }
  std::string Answer() {
    const std::vector<MoveAnswer> answers = engine_.NextMoveAnswers();
    if (answers.empty()) return "";
    return (answers[0].state == MoveState::kHeld ? "held " : "refused: ") + answers[0].message;
  }
  void Evict() { engine_.Apply(Web("web-0").On("a").Deleting().Shared()); }
  bool IsFree(std::string_view node) {
    return Filter(Requesting("other", "1"), {node}, {.dry_run = true}) == node;
  }
};

TEST_F(Moving, TheTargetIsHeldAndTheReplacementGetsIt) {
  EXPECT_EQ(Ask(), "held b");
  EXPECT_FALSE(IsFree("b"));
  Evict();
  engine_.Apply(Web("web-1").Shared());
  EXPECT_FALSE(IsFree("b"));
  EXPECT_EQ(Filter(Web("web-1")), "b");
  const Labels annotations = BeginBind(Web("web-1"), "b").value().value_or(Labels());
  EXPECT_EQ(DecisionRecord::Parse(annotations[names::kDecision].view()).value().basis,
            DecisionRecord::Basis::kMove);
  EXPECT_EQ(Filter(Web("web-2")), "c");
  engine_.Apply(Web("web-1").On("b").Shared());
  EXPECT_EQ(engine_.CountBookings(), 1);
}

TEST_F(Moving, AReplacementIsNominatedIfItsNodeIsNotOfferedAndPreemptsNothing) {
  Ask();
  Evict();
  EXPECT_EQ(Filter(Web("web-1"), {"a", "c"}), "");
  EXPECT_TRUE(
      engine_.Preempt({Web("web-1").Priority(9).Shared(), {{Symbol("c")}}}).value().empty());
  const std::vector<Requeue> requeues = engine_.NextRequeues().requeues;
  ASSERT_EQ(requeues.size(), 1);
  EXPECT_EQ(requeues[0].node, "b");
  EXPECT_EQ(Filter(Web("web-1"), {"b"}), "b");
}

TEST_F(Moving, AReplacementWhoseNodeIsLostSoonGoesElsewhere) {
  Ask();
  engine_.Remove(*Web("web-0").Shared());
  engine_.Apply(NodeBuilder("b").Allocatable("cpu", "1").Cordoned().Shared());
  EXPECT_EQ(Filter(Web("web-1")), "");
  now_ += absl::Seconds(4);
  EXPECT_EQ(Filter(Web("web-1")), "c");
}

TEST_F(Moving, AHoldEndsWhenItIsWithdrawnOrNoEvictionFollows) {
  Ask();
  Ask(MoveState::kNone);
  EXPECT_TRUE(IsFree("b"));
  Ask();
  now_ += absl::Seconds(61);
  EXPECT_EQ(Answer(), "refused: the hold has expired");
  EXPECT_TRUE(IsFree("b"));
}

TEST_F(Moving, AHoldOutlastsASlowTerminationAndARelist) {
  Ask();
  Evict();
  now_ += absl::Minutes(10);
  engine_.Replace(Kind::kPod, {Web("web-0").On("a").Deleting().Shared()}, now_);
  EXPECT_FALSE(IsFree("b"));
}

TEST_F(Moving, AReplicaThatStartsLaterHoldsToo) {
  EXPECT_EQ(Ask(MoveState::kHeld), "");
  EXPECT_FALSE(IsFree("b"));
}

TEST_F(Moving, NothingIsHeldForAReplacementThatWouldNotGetThere) {
  engine_.Apply(Requesting("other", "1").On("b").Shared());
  EXPECT_THAT(Ask(), testing::StartsWith("refused: NodeResourcesFit: "));
  EXPECT_EQ(Ask(MoveState::kRequested, "z"), "refused: no such node is known");
  AddController("default-scheduler");
  EXPECT_EQ(Ask(MoveState::kRequested, "c"),
            "refused: its replacement would go to the scheduler default-scheduler");
}

TEST_F(Moving, ALabelThatFailedOnceIsNotTrustedUntilItWorks) {
  AddController("default-scheduler");
  engine_.Apply(
      ParseObject<Namespace>("{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: "
                             "{berth.dev/profile: berth}}}"));
  EXPECT_EQ(Ask(), "held b");
  engine_.Apply(Web("web-1").Scheduler("default-scheduler").Shared());
  Answer();
  EXPECT_THAT(Ask(), testing::HasSubstr("did not get its namespace's profile"));
  engine_.Apply(Requesting("switched", "0").Shared());
  EXPECT_EQ(Ask(), "held b");
}

TEST(StoredMove, StillSaysWhichNodeIsHeld) {
  const PodPtr pod = ParseObject<Pod>(ReadFile("tests/stored/0.2.0/snapshot.json").value());
  EXPECT_EQ(pod->move_state, MoveState::kHeld);
  EXPECT_EQ(pod->move_message, "node-3");
}

}  // namespace
}  // namespace berth
