#include <map>

#include "engine/group_fixture.h"
#include "tests/support/property.h"

namespace berth {
namespace {

using testing::HasSubstr;
using TogetherTest = GroupFixture;

TEST_F(TogetherTest, NoMemberGetsANodeUntilAllExistAndFit) {
  AddRacks("a1 a2");
  EXPECT_THAT(Reason(Together("g0", 3)), HasSubstr("the rest of its group is not ready"));
  const auto members = Submit('g', 3);
  EXPECT_THAT(Reason(members[0]), HasSubstr("no room for the whole group"));
  EXPECT_EQ(engine_.CountBookings(), 0);
  AddRacks("a3");
  EXPECT_EQ(Filter(members[0]), "a1");
  EXPECT_EQ(engine_.CountBookings(), 3);
  EXPECT_EQ(Filter(Requesting("other", "1")), "");
}

TEST_F(TogetherTest, BindOpensWhenTheLastMemberArrives) {
  AddRacks("a1 a2");
  const auto members = Submit('g', 2);
  EXPECT_EQ(Filter(members[0]), "a1");
  EXPECT_THAT(Arrive(members[0]), FailsWith("keeps its place"));
  EXPECT_THAT(BeginBind(members[0], "a1"), FailsWith("has not reached Bind"));
  EXPECT_EQ(Filter(members[1]), "a2");
  EXPECT_THAT(Arrive(members[1]), IsOk());
  EXPECT_EQ(Filter(members[0]), "a1") << "it comes back after its Bind gave up waiting";
  EXPECT_THAT(BeginBind(members[0], "a1"), IsOk());
}

TEST_F(TogetherTest, ATimeoutADeletionOrAFailedBindingReleasesAll) {
  AddRacks("a1 a2");
  const auto members = Submit('g', 2);
  const std::function<void()> faults[] = {
      [&] { now_ += absl::Seconds(10); },
      [&] { engine_.EndBind(members[1].Shared(), BindOutcome::kRefused); },
      [&] { engine_.Remove(members[1].Build()); }};
  for (const auto& fault : faults) {
    ASSERT_EQ(Filter(members[0]), "a1");
    fault();
    EXPECT_EQ(engine_.CountBookings(), 0);
    EXPECT_THAT(Arrive(members[0]), FailsWith("released"));
    EXPECT_THAT(BeginBind(members[0], "a1"), FailsWith("has no place"));
  }
}

TEST_F(TogetherTest, OnceOneIsBoundAFailedBindingKeepsItsRoom) {
  AddRacks("a1 a2");
  const auto members = Submit('g', 2);
  for (const PodBuilder& member : members) {
    Filter(member);
    Arrive(member).IgnoreError();
  }
  ASSERT_THAT(BeginBind(members[0], "a1"), IsOk());
  ASSERT_THAT(BeginBind(members[1], "a2"), IsOk());
  engine_.EndBind(members[0].Shared(), BindOutcome::kBound);
  engine_.EndBind(members[1].Shared(), BindOutcome::kRefused);
  EXPECT_EQ(Filter(Requesting("other", "1")), "");
  EXPECT_EQ(Filter(members[1]), "a2");
  EXPECT_THAT(BeginBind(members[1], "a2"), IsOk());
}

TEST_F(TogetherTest, AGroupThatRunsInPartIsReportedOnceAndCompleted) {
  AddRacks("a1");
  engine_.Apply(Together("g0", 2).On("a1").Shared());
  MarkRefused(Together("g1", 2));
  size_t reports = 0;
  for (int second = 0; second < 30; ++second, now_ += absl::Seconds(1))
    reports += engine_.NextRequeues().partly_started.size();
  EXPECT_EQ(reports, 1);
  EXPECT_EQ(engine_.CountPartlyStarted(), 1);
  AddRacks("a2");
  EXPECT_EQ(RequeuesAfter(0), "g1>a2");
}

TEST_F(TogetherTest, AMemberTakesTheNodeOfItsLikeOrIsSentToItsOwn) {
  AddRacks("a1 a2 b1");
  const auto members = Submit('g', 2);
  EXPECT_EQ(Filter(members[0], {"a2"}), "a2");
  EXPECT_EQ(Filter(members[1], {"b1"}), "");
  EXPECT_THAT(RequeuesAfter(0), HasSubstr("g1>a1"));
}

TEST_F(TogetherTest, ALeaderWhoseWorkersComeLaterIsBoundAndKeepsRoomForThem) {
  AddRacks("a1 a2 a3");
  const auto replica = [](const char* worker, const char* group = "0") {
    return Requesting(fmt::format("lws-{}-{}", group, worker), "4")
        .Label("leaderworkerset.sigs.k8s.io/name", "lws")
        .Label("leaderworkerset.sigs.k8s.io/group-index", group)
        .Label("leaderworkerset.sigs.k8s.io/worker-index", worker)
        .Annotation("leaderworkerset.sigs.k8s.io/size", "3")
        .Annotation("berth.dev/group-start", "together");
  };
  EXPECT_EQ(Filter(replica("0")), "a1");
  EXPECT_THAT(BeginBind(replica("0"), "a1"), IsOk());
  engine_.Apply(replica("0").On("a1").Shared());
  EXPECT_THAT(Reason(replica("0", "1")), HasSubstr("cluster has no room for the whole group"));
  EXPECT_EQ(Filter(replica("1")), "") << "the workers still start together";
  MarkRefused(replica("2"));
  EXPECT_NE(Filter(replica("1")), "");
}

TEST_F(TogetherTest, AMemberThatAskedForNothingDoesNotStartTheGroup) {
  AddRacks("a1 a2");
  engine_.Apply(Requesting("master", "0")
                    .Label("berth.dev/group", "g")
                    .Annotation("berth.dev/group-size", "3")
                    .On("a1")
                    .Shared());
  EXPECT_THAT(Reason(Together("g0", 3)), HasSubstr("the rest of its group is not ready"));
}

TEST_F(TogetherTest, AGatedQueueDoesNotHoldBackAPreemptor) {
  AddRacks("a1 a2");
  engine_.Apply(Requesting("low", "4").On("a1").Shared());
  Submit('q', 101);
  RequeuesAfter(0);
  for (const char* name : {"g0", "g1"}) MarkRefused(Together(name, 2).Priority(9), /*gated=*/true);
  EXPECT_EQ(RequeuesAfter(6), "g0! g1!");
}

TEST_F(TogetherTest, WakesWholeGroupsInOrderAsRoomAppears) {
  AddRacks("a1");
  Submit('g', 2);
  Submit('h', 2);
  EXPECT_EQ(RequeuesAfter(0), "");
  AddRacks("a2 a3");
  EXPECT_EQ(RequeuesAfter(0), "g0>a1 g1>a2");
}

TEST_F(TogetherTest, SmallPodsDoNotStarveALargeGroup) {
  AddRacks("a1 a2");
  const auto small = [](std::string_view name) {
    return Requesting(name, "1").OwnedBy("Job", "j");
  };
  engine_.Apply(small("first").On("a1").Shared());
  const auto members = Submit('g', 2);
  EXPECT_EQ(RequeuesAfter(14), "");
  EXPECT_EQ(engine_.CountBookings(), 0);
  EXPECT_EQ(RequeuesAfter(2), "");
  EXPECT_THAT(Reason(small("second")), HasSubstr("reserved for the group of pod default/g0"));
  EXPECT_NE(engine_
                .Filter({.pod = small("urgent").Priority(1).Shared(), .every_node = true},
                        {.dry_run = true})
                ->passed.size(),
            0);
  engine_.Remove(small("first").Build());
  EXPECT_EQ(RequeuesAfter(0), "g0>a1 g1>a2");
}

TEST_F(TogetherTest, NothingIsReservedBehindAService) {
  AddRacks("a1 a2");
  engine_.Apply(Requesting("web", "1").OfDeployment("web").On("a1").Shared());
  Submit('g', 2);
  RequeuesAfter(0);
  RequeuesAfter(60);
  EXPECT_EQ(engine_.CountBookings(), 0);
}

TEST_F(TogetherTest, AGateIsLiftedForRoomOrForAnAutoscaler) {
  AddRacks("a1 b1");
  for (const char* name : {"g0", "g1"})
    MarkRefused(Together(name, 2).Annotation("berth.dev/group-within", "rack"), /*gated=*/true);
  EXPECT_EQ(RequeuesAfter(0), "") << "only Berth refuses it";
  for (const char* name : {"h0", "h1", "h2"}) MarkRefused(Together(name, 3), /*gated=*/true);
  EXPECT_EQ(RequeuesAfter(0), "h0! h1! h2!") << "another node would help";
  for (const char* name : {"h0", "h1", "h2"}) engine_.Remove(Together(name, 3).Build());
  AddRacks("b2");
  EXPECT_EQ(RequeuesAfter(0), "g0! g1!");
}

TEST_F(TogetherTest, AStandbyWakesNothing) {
  AddRacks("a1 a2 a3");
  engine_.Apply(Requesting("theirs", "4").Shared());
  engine_.Apply(Requesting("theirs", "4").On("a3").Shared());
  const auto members = Submit('g', 2);
  EXPECT_EQ(RequeuesAfter(1), "");
  EXPECT_EQ(RequeuesAfter(30), "g0>a1 g1>a2");
}

// kube-scheduler's calls for several groups, in any order, with samples, losses and delays.
class RandomCalls : public GroupFixture {
 public:
  void TestBody() override {
    for (int i = Draw(2, 8); i > 0; --i) AddRacks(fmt::format("{}{}", "ab"[Draw(0, 1)], i));
    std::vector<PodBuilder> pending;
    for (const char group : {'g', 'h', 'i'}) {
      sizes_[group] = Draw(2, 4);
      std::ranges::move(Submit(group, sizes_[group], 0, Draw(0, 1) == 1),
                        std::back_inserter(pending));
    }
    for (int step = 0; step < 60 && !pending.empty(); ++step) {
      if (Draw(0, 19) == 0) now_ += absl::Seconds(Draw(1, 12));
      if (Draw(0, 9) == 0) engine_.NextRequeues();
      const auto pod = pending.begin() + Draw(0, static_cast<int>(pending.size()) - 1);
      if (!Attempt(*pod)) continue;
      const char group = pod->Build().key.name.view()[0];
      std::erase_if(pending, [&](const PodBuilder& member) {
        if (member.Build().key.name.view()[0] != group) return false;
        const std::string node = Filter(member);
        Require(BeginBind(member, node).ok(), "once the barrier opens, every member can be bound");
        Require(++pods_[node] == 1, "no node is given twice");
        engine_.EndBind(member.Shared(), BindOutcome::kBound);
        engine_.Apply(PodBuilder(member).On(node).Shared());
        return true;
      });
    }
    for (const PodBuilder& member : pending) engine_.Remove(member.Build());
    Require(engine_.CountBookings() == 0, "no booking outlives its pod");
  }

 private:
  // Whether the barrier opened.
  bool Attempt(const PodBuilder& pod) {
    const std::string node = Filter(pod);
    if (node.empty() || Draw(0, 9) == 0) return false;
    const bool open = Arrive(pod).ok();
    Require(open || !BeginBind(pod, node).ok(), "no member is bound before the barrier opens");
    return open;
  }

  std::map<char, int> sizes_;
  std::map<std::string, int> pods_;
};

TEST(TogetherPropertyTest, NoOrderOfCallsStartsPartOfAGroup) {
  CheckProperty([] { RandomCalls().TestBody(); });
}

}  // namespace
}  // namespace berth
