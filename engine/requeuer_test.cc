#include "engine/engine_fixture.h"

namespace berth {
namespace {

class RequeuerTest : public EngineFixture {
 protected:
  void MarkUnschedulable(const PodBuilder& builder,
                         std::string_view message = "1 Berth ClusterSpread: no",
                         std::string_view nominated = "") {
    Pod pod = builder.Build();
    pod.unschedulable_message = Symbol(message);
    pod.nominated_node = Symbol(nominated);
    engine_.Apply(std::make_shared<Pod>(pod));
  }

  // As "pod>node pod>node".
  std::string RequeuesAfter(int seconds) {
    now_ += absl::Seconds(seconds);
    std::vector<std::string> requeues;
    for (const auto& [pod, node, action] : engine_.NextRequeues().requeues) {
      requeues.push_back(fmt::format("{}>{}", pod->key.name, node));
    }
    return Join(requeues, " ");
  }
};

TEST_F(RequeuerTest, RequeuesTheMostUrgentPodWhenABookingExpires) {
  AddNode("a", "4");
  EXPECT_EQ(Filter(Requesting("holder", "3")), "a");
  MarkUnschedulable(Requesting("low", "3"));
  MarkUnschedulable(Requesting("high", "3").Priority(5));
  EXPECT_EQ(RequeuesAfter(5), "");
  EXPECT_EQ(RequeuesAfter(5), "high>a");
}

TEST_F(RequeuerTest, LeavesAlonePodsThatBerthDidNotRefuse) {
  AddNode("a", "4");
  MarkUnschedulable(Requesting("theirs", "1"), "1 Insufficient cpu");
  MarkUnschedulable(Requesting("foreign", "1").Scheduler("other"));
  MarkUnschedulable(Requesting("going", "1").Deleting());
  EXPECT_EQ(RequeuesAfter(1), "");
}

TEST_F(RequeuerTest, TriesAnotherNodeAndBacksOffWhenARequeueComesToNothing) {
  AddNode("a", "8");
  AddNode("b", "4");
  MarkUnschedulable(Requesting("p", "1"));
  EXPECT_EQ(RequeuesAfter(0), "p>a");
  EXPECT_EQ(RequeuesAfter(1), "");
  EXPECT_EQ(RequeuesAfter(1), "p>b");
  EXPECT_EQ(RequeuesAfter(3), "");
  EXPECT_EQ(RequeuesAfter(1), "p>a");
}

TEST_F(RequeuerTest, WithdrawsItsNominationWhenTheRoomIsGone) {
  AddNode("a", "4");
  MarkUnschedulable(Requesting("p", "3"));
  EXPECT_EQ(RequeuesAfter(0), "p>a");
  MarkUnschedulable(Requesting("p", "3"), "1 Berth NodeResourcesFit: insufficient cpu", "a");
  engine_.Apply(Requesting("rival", "3").On("a").Shared());
  EXPECT_EQ(RequeuesAfter(2), "p>");
  EXPECT_EQ(RequeuesAfter(2), "");
}

TEST_F(RequeuerTest, ReachesEveryPodBehindManyThatFitNowhere) {
  AddNode("a", "4");
  for (int i = 0; i < 100; ++i) MarkUnschedulable(Requesting(std::to_string(i), "9").Priority(5));
  MarkUnschedulable(Requesting("fits", "1"));
  std::string requeues;
  for (int sweep = 0; sweep < 4; ++sweep) requeues += RequeuesAfter(0);
  EXPECT_EQ(requeues, "fits>a");
  EXPECT_FALSE(engine_.NextRequeues().more_due);
}

TEST_F(RequeuerTest, PausesWhileKubeSchedulerEvictsForThePod) {
  AddNode("a", "8");
  AddNode("b", "8");
  const PodBuilder urgent = Requesting("p", "1").Priority(9);
  MarkUnschedulable(urgent);
  ASSERT_THAT(engine_.Preempt({urgent.Shared(), {{Symbol("b")}}}),
              IsOkAndHolds(testing::SizeIs(1)));
  EXPECT_EQ(RequeuesAfter(4), "");
  engine_.Apply(Requesting("victim", "1").On("b").Deleting().Shared());
  MarkUnschedulable(urgent, "1 Berth GpuLocality: no", "b");
  EXPECT_EQ(RequeuesAfter(60), "");
  engine_.Remove(Requesting("victim", "1").Build());
  EXPECT_EQ(RequeuesAfter(1), "p>a");
}

}  // namespace
}  // namespace berth
