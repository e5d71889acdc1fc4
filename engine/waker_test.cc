#include "engine/engine_fixture.h"

namespace berth {
namespace {

class WakerTest : public EngineFixture {
 protected:
  void Park(const PodBuilder& builder, std::string_view message = "1 Berth ClusterSpread: no",
            std::string_view nominated = "") {
    Pod pod = builder.Build();
    pod.unschedulable_message = Symbol(message);
    pod.nominated_node = Symbol(nominated);
    engine_.Apply(std::make_shared<Pod>(pod));
  }

  // As "pod>node pod>node".
  std::string WakesAfter(int seconds) {
    now_ += absl::Seconds(seconds);
    std::vector<std::string> wakes;
    for (const auto& [pod, node] : engine_.NextWakes().wakes) {
      wakes.push_back(fmt::format("{}>{}", pod->key.name, node));
    }
    return Join(wakes, " ");
  }
};

TEST_F(WakerTest, WakesTheMostUrgentPodWhenABookingExpires) {
  AddNode("a", "4");
  EXPECT_EQ(Filter(Asking("holder", "3")), "a");
  Park(Asking("low", "3"));
  Park(Asking("high", "3").Priority(5));
  EXPECT_EQ(WakesAfter(5), "");
  EXPECT_EQ(WakesAfter(5), "high>a");
}

TEST_F(WakerTest, LeavesAlonePodsThatBerthDidNotRefuse) {
  AddNode("a", "4");
  Park(Asking("theirs", "1"), "1 Insufficient cpu");
  Park(Asking("foreign", "1").Scheduler("other"));
  Park(Asking("going", "1").Deleting());
  EXPECT_EQ(WakesAfter(1), "");
}

TEST_F(WakerTest, TriesAnotherNodeAndBacksOffWhenAWakeComesToNothing) {
  AddNode("a", "8");
  AddNode("b", "4");
  Park(Asking("p", "1"));
  EXPECT_EQ(WakesAfter(0), "p>a");
  EXPECT_EQ(WakesAfter(1), "");
  EXPECT_EQ(WakesAfter(1), "p>b");
  EXPECT_EQ(WakesAfter(3), "");
  EXPECT_EQ(WakesAfter(1), "p>a");
}

TEST_F(WakerTest, WithdrawsItsNominationWhenTheRoomIsGone) {
  AddNode("a", "4");
  Park(Asking("p", "3"));
  EXPECT_EQ(WakesAfter(0), "p>a");
  Park(Asking("p", "3"), "1 Berth NodeResourcesFit: insufficient cpu", "a");
  engine_.Apply(Asking("rival", "3").On("a").Shared());
  EXPECT_EQ(WakesAfter(2), "p>");
  EXPECT_EQ(WakesAfter(2), "");
}

TEST_F(WakerTest, ReachesEveryPodBehindManyThatFitNowhere) {
  AddNode("a", "4");
  for (int i = 0; i < 100; ++i) Park(Asking(std::to_string(i), "9").Priority(5));
  Park(Asking("fits", "1"));
  std::string wakes;
  for (int sweep = 0; sweep < 4; ++sweep) wakes += WakesAfter(0);
  EXPECT_EQ(wakes, "fits>a");
  EXPECT_FALSE(engine_.NextWakes().more_due);
}

TEST_F(WakerTest, StandsBackWhileKubeSchedulerEvictsForThePod) {
  AddNode("a", "8");
  AddNode("b", "8");
  const PodBuilder urgent = Asking("p", "1").Priority(9);
  Park(urgent);
  ASSERT_THAT(engine_.Preempt({urgent.Shared(), {{Symbol("b")}}}),
              IsOkAndHolds(testing::SizeIs(1)));
  EXPECT_EQ(WakesAfter(4), "");
  engine_.Apply(Asking("victim", "1").On("b").Deleting().Shared());
  Park(urgent, "1 Berth GpuLocality: no", "b");
  EXPECT_EQ(WakesAfter(60), "");
  engine_.Remove(Asking("victim", "1").Build());
  EXPECT_EQ(WakesAfter(1), "p>a");
}

}  // namespace
}  // namespace berth
