#include "engine/victims.h"

#include "engine/group_fixture.h"
#include "kube/model/policies.h"
#include "tests/support/property.h"

namespace berth {
namespace {

class EvictionTest : public GroupFixture {
 protected:
  void Run(std::string_view name, std::string_view node, std::string_view cpu = "1") {
    engine_.Apply(Requesting(name, cpu).On(node).Shared());
  }

  // Two linked pairs, of which the pods "left" and "right" hold one GPU each.
  void AddBrokenPairs() {
    engine_.Apply(NodeBuilder("pairs")
                      .Allocatable("cpu", "8")
                      .Allocatable("nvidia.com/gpu", "4")
                      .Annotation("berth.dev/gpus-in-use", "0,2")
                      .Annotation("berth.dev/gpu-topology",
                                  "GPU0 GPU1 GPU2 GPU3\nGPU0 X NV4 SYS SYS\nGPU1 NV4 X SYS SYS\n"
                                  "GPU2 SYS SYS X NV4\nGPU3 SYS SYS NV4 X\n")
                      .Shared());
    for (const char* name : {"left", "right"}) engine_.Apply(OneGpu(name).Shared());
  }
  static PodBuilder OneGpu(std::string_view name) {
    return Requesting(name, "1").Request("nvidia.com/gpu", "1").On("pairs");
  }

  void AddBudget(std::string_view label, int allowed) {
    auto budget = std::make_shared<DisruptionBudget>();
    budget->key = {Symbol("default"), Symbol(label)};
    budget->selector = LabelSelector::Parse(label).value();
    budget->allowed = allowed;
    engine_.Apply(std::move(budget));
  }

  PodBuilder urgent_ = Requesting("urgent", "1")
                           .Request("nvidia.com/gpu", "2")
                           .Annotation("berth.dev/gpu-link", "nvlink")
                           .Priority(9);
};

TEST_F(EvictionTest, FreesALinkedPairWithOneEvictionAndKeepsIt) {
  AddBrokenPairs();
  MarkRefused(urgent_);
  EXPECT_EQ(Filter(urgent_), "");
  EXPECT_EQ(Evictions(), "right");
  engine_.EvictionsEnded(last_unit_, EvictionOutcome::kEvicted);
  engine_.Apply(OneGpu("right").Deleting().Shared());
  for (int minute = 0; minute < 3; ++minute) {
    EXPECT_EQ(RequeuesAfter(60), "") << "nothing is nominated while the victim terminates";
    EXPECT_EQ(Filter(urgent_), "");
  }
  engine_.Remove(OneGpu("right").Build());
  EXPECT_EQ(Filter(Requesting("thief", "1").Request("nvidia.com/gpu", "2")), "");
  EXPECT_EQ(Filter(urgent_), "pairs") << "the node's annotation need not have caught up";
  EXPECT_EQ(Evictions(), "");
}

TEST_F(EvictionTest, CountsOnAPodThatIsGoingOrHasJustGone) {
  AddBrokenPairs();
  engine_.Apply(OneGpu("left").Deleting().Shared());
  EXPECT_EQ(Filter(urgent_), "");
  EXPECT_EQ(Evictions(), "");
  engine_.Remove(urgent_.Build());
  engine_.Remove(OneGpu("left").Build());
  Filter(urgent_);
  EXPECT_EQ(Evictions(), "");
}

TEST_F(EvictionTest, HeedsThePolicyTheAnnotationsAndThePriority) {
  AddBrokenPairs();
  Pod polite = urgent_.Build();
  polite.preempts = false;
  engine_.Filter({.pod = std::make_shared<Pod>(polite), .every_node = true}).IgnoreError();
  EXPECT_EQ(Evictions(), "");
  engine_.Apply(OneGpu("left").Annotation("karpenter.sh/do-not-disrupt", "true").Shared());
  engine_.Apply(OneGpu("right").Priority(9).Shared());
  Run("bystander", "pairs");
  Filter(urgent_);
  EXPECT_EQ(Evictions(), "");
}

TEST_F(EvictionTest, ADryRunEvictsNothing) {
  AddBrokenPairs();
  Filter(urgent_, {}, {.dry_run = true});
  EXPECT_EQ(Evictions(), "");
}

TEST_F(EvictionTest, TurnsToAnotherVictimAfterARefusalAndStopsWithoutTheRight) {
  AddBrokenPairs();
  Filter(urgent_);
  EXPECT_EQ(Evictions(), "right");
  engine_.EvictionsEnded(last_unit_, EvictionOutcome::kRefused, Symbol("default/right"));
  Filter(urgent_);
  EXPECT_EQ(Evictions(), "") << "the eviction may have happened after all";
  now_ += absl::Seconds(6);
  Filter(urgent_);
  EXPECT_EQ(Evictions(), "left");
  engine_.EvictionsEnded(last_unit_, EvictionOutcome::kForbidden, Symbol("default/left"));
  now_ += absl::Minutes(1);
  Filter(urgent_);
  EXPECT_EQ(Evictions(), "");
  EXPECT_EQ(engine_.CountBookings(), 0);
}

TEST_F(EvictionTest, ClearsTheCheapestDomainOrNothing) {
  AddRacks("a1 a2 b1 b2");
  for (const char* name : {"a1", "a2", "b1"}) Run(fmt::format("on-{}", name), name);
  Filter(Submit('g', 3, 9, /*within_rack=*/true)[0]);
  EXPECT_EQ(Evictions(), "");
  Filter(Submit('h', 2, 9, /*within_rack=*/true)[0]);
  EXPECT_EQ(Evictions(), "on-b1");
}

TEST_F(EvictionTest, BudgetsHoldOverAllVictims) {
  AddRacks("a1 a2");
  for (const char* node : {"a1", "a2"})
    engine_.Apply(Requesting(fmt::format("db-{}", node), "1").Label("app", "db").On(node).Shared());
  AddBudget("app=db", 1);
  const auto members = Submit('g', 2, 9);
  Filter(members[0]);
  EXPECT_EQ(Evictions(), "");
  AddBudget("app=db", 2);
  now_ += absl::Seconds(2);
  Filter(members[0]);
  EXPECT_EQ(Evictions(), "db-a1 db-a2");
}

TEST_F(EvictionTest, AVictimGroupGoesWholeInPlaceOfKubeSchedulersChoice) {
  AddRacks("a1 a2");
  engine_.Apply(Together("v0", 2).On("a1").Shared());
  engine_.Apply(Together("v1", 2).On("a2").Shared());
  const PreemptionArgs call{Requesting("p", "4").Priority(9).Shared(),
                            {{Symbol("a1"), {Symbol("default/v0")}}}};
  EXPECT_THAT(engine_.Preempt(call), IsOkAndHolds(testing::IsEmpty()));
  EXPECT_EQ(Evictions(), "v0 v1");
}

TEST_F(EvictionTest, KubeSchedulerMayNotEvictForOneMember) {
  AddRacks("a1");
  Run("low", "a1");
  const PreemptionArgs call{Submit('g', 2, 9)[0].Shared(),
                            {{Symbol("a1"), {Symbol("default/low")}}}};
  EXPECT_THAT(engine_.Preempt(call), IsOkAndHolds(testing::IsEmpty()));
  EXPECT_EQ(Evictions(), "");
}

TEST_F(EvictionTest, AHigherPriorityTakesAReservationAndEvictsNothing) {
  AddRacks("a1 a2");
  Filter(Submit('g', 2)[0]);
  EXPECT_EQ(Filter(Requesting("p", "4").Priority(9)), "a1");
  EXPECT_EQ(engine_.CountBookings(), 1);
  EXPECT_EQ(Evictions(), "");
}

// Pods of whole cores, and members that each fill a node or half of one.
void VictimsSufficeAndNoneIsNeedless() {
  static const Config kConfig = DefaultConfig().value();
  const Profile& profile = *kConfig.Find(Symbol("berth-gpu"));
  ClusterState cluster;
  for (int node = Draw(1, 6); node > 0; --node) {
    const std::string name = fmt::format("n{}", node);
    NodeBuilder(name)
        .Label("rack", std::to_string(Draw(0, 1)))
        .Allocatable("cpu", "4")
        .AddTo(cluster);
    for (int free = 4, cpu = Draw(1, 4); cpu <= free; free -= cpu, cpu = Draw(1, 4)) {
      PodBuilder(fmt::format("{}-{}", name, free))
          .Request("cpu", std::to_string(cpu))
          .Priority(Draw(0, 3))
          .On(name)
          .AddTo(cluster);
    }
  }
  const int size = Draw(2, 4);
  PodBuilder member("m");
  const std::string cpu = std::to_string(2 * Draw(1, 2));
  for (int i = 0; i < size; ++i) {
    member = PodBuilder(fmt::format("m{}", i))
                 .Request("cpu", cpu)
                 .Priority(3)
                 .Label("berth.dev/group", "m")
                 .Annotation("berth.dev/group-size", std::to_string(size))
                 .Annotation("berth.dev/group-within", "rack");
    member.AddTo(cluster);
  }
  const SchedulingUnit unit = SchedulingUnit::Of(member.Shared(), profile, cluster);
  const auto fits_without = [&](const auto& goes) {
    WhatIf what_if(cluster);
    for (const auto& [key, pod] : cluster.objects(Kind::kPod)) {
      if (goes(*pod->template As<Pod>())) what_if.RemovePod(pod->uid);
    }
    return PlanUnit(unit, profile, cluster).ok();
  };
  if (fits_without([](const Pod&) { return false; })) return;
  const Budgets budgets(cluster);
  const Plan plan = PlanWithVictims(unit, profile, cluster, RulesOfPreemption(unit, budgets));
  Require(plan.ok() == fits_without([](const Pod& pod) { return pod.priority < 3; }),
          "a plan is found if there is one");
  if (!plan.ok()) return;
  const auto is_victim = [&](const Pod& pod) {
    return std::ranges::any_of(plan.victims,
                               [&](const PlacedPod& v) { return v.pod->uid == pod.uid; });
  };
  Require(fits_without(is_victim), "the victims suffice");
  for (const PlacedPod& spared : plan.victims) {
    Require(spared.pod->priority < 3, "a victim has a lower priority");
    Require(
        !fits_without([&](const Pod& pod) { return is_victim(pod) && pod.uid != spared.pod->uid; }),
        "no victim is needless");
  }
}

TEST(VictimsTest, SufficeAndNoneIsNeedless) { CheckProperty(VictimsSufficeAndNoneIsNeedless); }

}  // namespace
}  // namespace berth
