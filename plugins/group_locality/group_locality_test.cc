#include <algorithm>
#include <set>

#include "base/text.h"
#include "plugins/api/registry.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"
#include "tests/support/property.h"

namespace berth {
namespace {

using testing::HasSubstr;

PodBuilder Plain(std::string_view name = "plain", std::string_view ns = "other") {
  return PodBuilder(name, ns).Request("cpu", "4");
}

// The pod "a0" is in the group "a".
PodBuilder Near(std::string_view name, int size, std::string_view ns = "default") {
  return Plain(name, ns)
      .Label("berth.dev/group", name.substr(0, 1))
      .Annotation("berth.dev/group-size", std::to_string(size));
}

PodBuilder Racked(std::string_view name, int size, std::string_view ns = "default") {
  return Near(name, size, ns).Annotation("berth.dev/group-within", "rack");
}

PodBuilder Launcher() {
  return PodBuilder("a-launcher", "default")
      .Request("cpu", "1")
      .Label("berth.dev/group", "a")
      .Annotation("berth.dev/group-within", "rack");
}

// The node "xa1" is in rack "a" of block "x", and takes one pod.
struct TestCluster {
  explicit TestCluster(std::string_view nodes, std::string_view args = "")
      : plugin(
            MakePlugin("GroupLocality", fmt::format("levels: ['block', 'rack', 'absent'] {}", args))
                .value()) {
    for (const auto& [name, type] : PluginTypes()) {
      if (std::shared_ptr<const Plugin> other = MakePlugin(name).value(); other->LimitsGroupRoom())
        filters.push_back(other);
    }
    cluster.SetTime(absl::FromUnixSeconds(3600));
    for (const std::string_view name : Split(Trim(nodes), " ")) Host(name).AddTo(cluster);
  }

  static NodeBuilder Host(std::string_view name) {
    return NodeBuilder(name)
        .Label("block", name.substr(0, 1))
        .Label("rack", name.substr(1, 1))
        .Allocatable("cpu", "4");
  }

  PluginResult Ask(const Pod& pod) const { return RunPlugin(*plugin, {pod, cluster, {}, filters}); }
  PluginResult Ask(const PodBuilder& pod) const { return Ask(pod.Build()); }
  std::string Fitting(const PodBuilder& pod) const { return Ask(pod).Fitting(); }

  // Books and binds the pod on the best node that has the CPU. Empty if there is none.
  std::string Run(PodBuilder builder) {
    const PodPtr pod = builder.Shared();
    PluginResult result = Ask(*pod);
    std::erase_if(result.scores, [&](const auto& entry) {
      return cluster.FindNode(entry.first)->Free(names::kCpu) < pod->Request(names::kCpu);
    });
    std::string best = result.Best();
    if (best.empty()) return best;
    cluster.AddPod(pod, Symbol(best));
    builder.On(best, cluster.now()).AddTo(cluster);
    return best;
  }

  void Delete(const PodBuilder& pod) { cluster.Remove(Kind::kPod, pod.Build().key); }
  void Pass(int seconds) { cluster.SetTime(cluster.now() + absl::Seconds(seconds)); }

  std::unique_ptr<Plugin> plugin;
  std::vector<std::shared_ptr<const Plugin>> filters;
  ClusterState cluster;
};

TEST(GroupLocalityTest, FillsTheSmallestDomainThatTakesTheWholeGroup) {
  const std::pair<int, const char*> cases[] = {
      {2, "yb1 yb2 "}, {3, "xa1 xa2 xa3 "}, {4, "xa1 xa2 xa3 xb1 "}, {5, "xa1 xa2 xa3 xb1 yb1 "}};
  for (const auto& [size, want] : cases) {
    TestCluster site("xa1 xa2 xa3 xb1 yb1 yb2");
    std::string nodes;
    for (int i = 0; i < size; ++i) nodes += site.Run(Near(fmt::format("a{}", i), size)) + " ";
    EXPECT_EQ(nodes, want);
  }
}

TEST(GroupLocalityTest, OneNodeIsTheSmallestDomain) {
  TestCluster site("xa1 xa2");
  TestCluster::Host("xb1").Allocatable("cpu", "8").AddTo(site.cluster);
  EXPECT_EQ(site.Run(Near("a0", 2)), "xb1");
  EXPECT_EQ(site.Run(Near("a1", 2)), "xb1");
}

TEST(GroupLocalityTest, GroupsThatArriveTogetherChooseDifferentRacks) {
  TestCluster site("xa1 xa2 xa3 xb1 xb2 xb3");
  std::string nodes;
  for (const char* name : {"a0", "b0", "a1", "b1"}) nodes += site.Run(Near(name, 2)) + " ";
  EXPECT_EQ(nodes, "xa1 xb1 xa2 xb2 ");
}

TEST(GroupLocalityTest, OnlyTheUsersOwnSpreadOutranksCloseness) {
  const TestCluster site("xa1 xa2 xb1");
  EXPECT_EQ(site.Ask(Near("a0", 2)).Scores(), "xa1=100 xa2=100 xb1=33");
  EXPECT_EQ(site.Ask(Racked("a0", 2).Annotation("berth.dev/spread", "h")).Scores(), "xa1=0 xa2=0");
  const auto spread = MakePlugin("ClusterSpread", "default_spread: 'rack'").value();
  EXPECT_FALSE(spread->Prepare({Near("a0", 2).Build(), site.cluster})->score);
}

TEST(GroupLocalityTest, ARackIsKnownByItsWholePath) {
  TestCluster site("xa1 ya1");
  NodeBuilder("bare").Allocatable("cpu", "64").AddTo(site.cluster);
  const PluginResult result = site.Ask(Racked("a0", 2));
  EXPECT_EQ(result.Fitting(), "");
  EXPECT_EQ(result.refused.at("xa1"), "its rack has no room for the whole group");
  EXPECT_EQ(result.refused.at("bare"), "the node has no rack label");
}

TEST(GroupLocalityTest, CountsOnlyRoomThatThePodCouldUse) {
  const auto starts = [](const Pod& pod, const NodeBuilder& second) {
    TestCluster site("xa1");
    TestCluster::Host("xa1")
        .Label("ssd", "y")
        .Allocatable("nvidia.com/gpu", "2")
        .AddTo(site.cluster);
    second.AddTo(site.cluster);
    return !site.Ask(pod).scores.empty();
  };
  const NodeBuilder roomy = TestCluster::Host("xa2").Allocatable("cpu", "8");
  const Pod pod = Racked("a0", 3).Build();
  EXPECT_TRUE(starts(pod, roomy));
  EXPECT_FALSE(starts(pod, NodeBuilder(roomy).Tainted("t")));
  EXPECT_FALSE(starts(pod, NodeBuilder(roomy).Cordoned()));
  EXPECT_FALSE(starts(pod, NodeBuilder(roomy).Running(Plain().Build())));
  EXPECT_FALSE(starts(Racked("a0", 3).Select("ssd", "y").Build(), roomy));

  Pod ported = pod;
  ported.host_ports = {{80, Symbol("TCP")}};
  EXPECT_FALSE(starts(ported, roomy));
  Pod apart = pod;
  apart.pod_affinity = {{.anti = true,
                         .topology_key = names::kHostname,
                         .selector = LabelSelector::Exactly(pod.labels),
                         .namespaces = {pod.key.ns}}};
  EXPECT_FALSE(starts(apart, roomy));

  PodBuilder gpus = Racked("a0", 3).Request("nvidia.com/gpu", "2");
  const NodeBuilder unmapped = NodeBuilder(roomy).Allocatable("nvidia.com/gpu", "4");
  EXPECT_TRUE(starts(gpus.Build(), unmapped));
  EXPECT_FALSE(starts(gpus.Annotation("berth.dev/gpu-link", "nvlink").Build(), unmapped));
}

// https://github.com/koordinator-sh/koordinator/pull/3181
TEST(GroupLocalityTest, AReplacedMemberReturnsToItsRack) {
  TestCluster site("xa1 xa2 xb1 xb2 xb3");
  for (const char* name : {"a0", "a1"}) site.Run(Racked(name, 2));
  site.Pass(1000);
  site.Delete(Racked("a1", 2));
  EXPECT_EQ(site.Fitting(Racked("a2", 2)), "xa1 xa2");
  EXPECT_FALSE(site.Ask(Plain()).scores.contains("xa2"));
  site.Pass(120);
  EXPECT_EQ(site.Run(Plain()), "xa2");
  EXPECT_EQ(site.Run(Racked("a2", 2)), "");
}

TEST(GroupHoldTest, AnOrdinaryPodCostsNothingWithoutAHold) {
  TestCluster site("xa1 xa2 xb1");
  const auto idle = [&] {
    const Stages stages = site.plugin->Prepare({Plain().Build(), site.cluster}).value();
    return !stages.filter && !stages.score;
  };
  EXPECT_TRUE(idle());
  site.Run(Racked("a0", 2));
  EXPECT_FALSE(idle());
  site.Run(Racked("a1", 2));
  EXPECT_TRUE(idle());
}

TEST(GroupHoldTest, KeepsOutAllButHigherPriorityUntilTheTimeout) {
  TestCluster site("xa1 xa2 xb1");
  site.Run(Racked("a0", 2));
  site.Pass(119);
  EXPECT_EQ(site.Ask(Plain()).refused.at("xa2"), "the room is held for another group");
  EXPECT_EQ(site.Fitting(Plain().Priority(1)), "xa1 xa2 xb1");
  site.Pass(1);
  EXPECT_EQ(site.Fitting(Plain()), "xa1 xa2 xb1");
}

TEST(GroupHoldTest, LeavesTheRestOfANodeAndSaysHowMuch) {
  TestCluster site("xa1 xb1 xc1");
  TestCluster::Host("xa1").Allocatable("cpu", "11").AddTo(site.cluster);
  site.Run(Racked("a0", 2));
  const Pod small = PodBuilder("small").Request("cpu", "1").Build();
  EXPECT_EQ(site.plugin->Prepare({small, site.cluster})->room(*site.cluster.FindNode("xa1")), 3);
}

TEST(GroupHoldTest, FollowsABookingAndLeavesNoTraceOfAWhatIf) {
  TestCluster site("xa1 xa2 xb1");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(site.Fitting(Plain()), "xa1 xa2 xb1");
    {
      WhatIf what_if(site.cluster);
      what_if.AddPod(Racked("a0", 2).Shared(), Symbol("xa1"));
      EXPECT_EQ(site.Fitting(Plain()), "xa1 xb1");
    }
    site.Pass(130);
  }
}

TEST(GroupHoldTest, TellsABookingFromAWhatIfWithoutTheClock) {
  const PodPtr first = Racked("a0", 3).Shared();
  TestCluster booked("xa1 xa2 xa3 xa4");
  BookBest(*booked.plugin, first, booked.cluster);
  booked.cluster.RemovePod(first->uid);
  EXPECT_THAT(booked.Ask(Racked("b0", 3)).refused["xa1"], HasSubstr("the namespace holds"));

  TestCluster supposed("xa1 xa2 xa3 xa4");
  {
    WhatIf what_if(supposed.cluster);
    what_if.AddPod(first, Symbol(supposed.Ask(*first).Best()));
    supposed.Pass(1);
  }
  EXPECT_EQ(supposed.Fitting(Racked("b0", 3)), "xa1 xa2 xa3 xa4");
}

TEST(GroupHoldTest, IsReadFromBoundPodsAfterARestart) {
  for (const auto& [age, want] : {std::pair(119, "xa1 xb1"), std::pair(120, "xa1 xa2 xb1")}) {
    TestCluster site("xa1 xa2 xb1");
    Racked("a0", 2).On("xa1", site.cluster.now() - absl::Seconds(age)).AddTo(site.cluster);
    EXPECT_EQ(site.Fitting(Plain()), want);

    TestCluster dump("xa1 xa2 xb1");
    Racked("a0", 2).On("xa1", dump.cluster.now() - absl::Seconds(age)).AddTo(dump.cluster);
    Plain().Created(dump.cluster.now()).AddTo(dump.cluster);
    dump.cluster.SetTime(absl::UnixEpoch());
    EXPECT_EQ(dump.Fitting(Plain()), want);
  }
}

TEST(GroupHoldTest, NoneIsKeptForAMemberKnownToHaveFinished) {
  TestCluster site("xa1 xa2 xb1");
  for (const char* name : {"a0", "a1"}) site.Run(Racked(name, 2));
  Racked("a1", 2).On("xa2").Finished().AddTo(site.cluster);
  EXPECT_EQ(site.Run(Plain()), "xa2");
}

TEST(GroupHoldTest, IsNotRenewedByANewPodOrAnEdit) {
  TestCluster site("xa1 xa2 xb1");
  site.Run(Racked("a0", 2));
  site.Pass(50);
  site.Delete(Racked("a0", 2));
  site.Pass(1);
  EXPECT_EQ(site.Run(Racked("a1", 2)), "xa1");
  for (const int size : {1, 2})
    Racked("a1", size).On("xa1", site.cluster.now()).AddTo(site.cluster);
  EXPECT_EQ(site.Fitting(Plain()), "xa1 xb1");
  site.Pass(69);
  EXPECT_EQ(site.Fitting(Plain()), "xa1 xa2 xb1");
}

TEST(GroupHoldTest, IsNotRenewedByPodsThatAreBookedAndNeverBound) {
  TestCluster site("xa1 xa2 xb1");
  const PodPtr first = Racked("a0", 2).Shared();
  BookBest(*site.plugin, first, site.cluster);
  site.Pass(50);
  site.cluster.RemovePod(first->uid);
  site.Pass(1);
  BookBest(*site.plugin, Racked("a1", 2).Shared(), site.cluster);
  EXPECT_EQ(site.Fitting(Plain()), "xa1 xb1");
  site.Pass(69);
  EXPECT_EQ(site.Fitting(Plain()), "xa1 xa2 xb1");
}

TEST(GroupHoldTest, AnUnusedHoldCountsAgainstItsNamespaceForASecondTimeout) {
  TestCluster site("xa1 xa2 xa3 xa4");
  site.Run(Racked("a0", 3));
  site.Pass(100);
  site.Delete(Racked("a0", 3));
  site.Pass(139);
  EXPECT_THAT(site.Ask(Racked("b0", 3)).refused.at("xa1"), HasSubstr("the namespace holds"));
  EXPECT_NE(site.Fitting(Racked("b0", 3, "other")), "");
  site.Pass(1);
  EXPECT_EQ(site.Run(Racked("b0", 3)), "xa1");
}

TEST(GroupHoldTest, TheCapCoversAllGroupsOfANamespace) {
  TestCluster site("xa1 xa2 xb1 xb2 xc1 xc2 xd1 xd2", "max_held_percent: 25");
  EXPECT_EQ(site.Run(Racked("a0", 2)), "xa1");
  EXPECT_EQ(site.Run(Racked("b0", 2)), "xb1");
  EXPECT_EQ(site.Run(Racked("c0", 2)), "");
  {
    WhatIf what_if(site.cluster);
    what_if.Apply(Racked("d0", 2).On("xd1", site.cluster.now()).Shared());
    EXPECT_EQ(site.Ask(Plain()).refused.size(), 2);
  }
  EXPECT_EQ(site.Run(Racked("a1", 2)), "xa2");
  EXPECT_EQ(site.Run(Racked("c0", 2)), "xc1");
}

TEST(GroupHoldTest, AGroupAboveTheCapYieldsTheExcessButNotToAnotherGroup) {
  TestCluster site("xa1 xa2 xa3 xa4 xa5 xa6", "max_held_percent: 20");
  site.Run(Racked("a0", 4));
  EXPECT_EQ(site.Fitting(Plain()), "xa1 xa3 xa4 xa5 xa6");
  EXPECT_EQ(site.Run(Racked("b0", 4, "other")), "");
}

TEST(LauncherTest, TakesTheRoomiestRackAndItsWorkersStillCheckForRoom) {
  TestCluster site("xa1 xb1 xb2 xb3");
  EXPECT_EQ(site.Run(Launcher()), "xb1");
  site.Pass(1000);
  EXPECT_EQ(site.Ask(Racked("a0", 3)).refused.at("xb2"),
            "its rack has no room for the whole group");
  EXPECT_EQ(site.Run(Racked("a0", 2)), "xb2");
  EXPECT_TRUE(site.Ask(Plain()).refused.contains("xb3"));
}

TEST(LauncherTest, GoesOnlyWhereItsWaitingWorkersHaveRoom) {
  TestCluster site("xa1 xa2 xa3");
  TestCluster::Host("xb1").Allocatable("cpu", "9").Label("ssd", "y").AddTo(site.cluster);
  Racked("a0", 2).Select("ssd", "y").AddTo(site.cluster);
  EXPECT_EQ(site.Fitting(Launcher()), "xb1");
}

TEST(LauncherTest, NeitherCountsAsAWorkerNorTakesItsPlace) {
  TestCluster site("xa1 xa2 xa3");
  site.Run(Racked("a0", 2));
  EXPECT_EQ(site.Run(Launcher()), "xa3");
  EXPECT_TRUE(site.Ask(Plain()).refused.contains("xa2"));
  EXPECT_EQ(site.Run(Racked("a1", 2)), "xa2");
}

TEST(GroupHoldTest, AMemberWithoutTheRuleNeitherEndsNorMovesIt) {
  TestCluster site("xa1 xa2 xb1 xb2 xb3");
  EXPECT_EQ(site.Run(Racked("a0", 3)), "xb1");
  Near("a1", 3).On("xa1", site.cluster.now()).AddTo(site.cluster);
  EXPECT_EQ(site.Fitting(Plain()), "xa1 xa2 xb1 xb3");
  EXPECT_EQ(site.Fitting(Racked("a2", 3)), "xb1 xb2 xb3");
}

TEST(GroupHoldTest, AMemberThatAsksForMoreIsCheckedLikeTheFirst) {
  TestCluster site("xa1 xa2 xa3 xa4");
  site.Run(Racked("a0", 1));
  site.Pass(1000);
  EXPECT_EQ(site.Fitting(Racked("a1", 1000000)), "");
  EXPECT_EQ(site.Run(Racked("a1", 3)), "xa2");
  EXPECT_EQ(site.Fitting(Plain()), "xa1 xa2 xa4");

  TestCluster capped("xa1 xa2 xa3 xa4 xa5 xa6", "max_held_percent: 20");
  capped.Run(Racked("a0", 1));
  capped.Run(Racked("b0", 2));
  EXPECT_THAT(capped.Ask(Racked("a1", 3)).refused.at("xa6"), HasSubstr("the namespace holds"));

  TestCluster small("xa1 xa2");
  EXPECT_EQ(small.Run(Launcher().Annotation("berth.dev/group-size", "3")), "xa1");
  EXPECT_EQ(small.Fitting(Racked("a1", 3)), "");
}

TEST(GroupHoldTest, AGroupThatCouldNeverFitHoldsNoMoreThanTheCap) {
  TestCluster site("xa1 xa2 xa3 xa4 xa5 xa6");
  Racked("a0", 1000000).On("xa1", site.cluster.now()).AddTo(site.cluster);
  EXPECT_EQ(site.Run(Racked("b0", 2, "other")), "xa5");
  EXPECT_EQ(site.Run(Racked("b1", 2, "other")), "xa6");
}

TEST(GroupHoldTest, AResubmittedGroupWaitsUntilItCanHold) {
  for (const int age : {60, 120, 239}) {
    TestCluster site("xa1 xa2 xb1");
    site.Run(Racked("a0", 2));
    site.Pass(1);
    site.Delete(Racked("a0", 2));
    site.Pass(age - 1);
    EXPECT_THAT(site.Ask(Racked("a1", 2)).refused["xa1"], HasSubstr("wait for a new one")) << age;
    site.Pass(240 - age);
    EXPECT_EQ(site.Run(Racked("a1", 2)), "xa1");
    site.Pass(119);
    EXPECT_EQ(site.Fitting(Plain()), "xa1 xb1");
  }
}

TEST(GroupLocalityTest, CountsNoRoomWhereSingleNumaNodeRefusesThePod) {
  const auto starts = [](int size, const char* gpus, const char* policy) {
    TestCluster site("xb1");
    TestCluster::Host("xa1")
        .Allocatable("cpu", "64")
        .Allocatable("nvidia.com/gpu", "6")
        .Label("berth.dev/topology-manager-policy", policy)
        .Annotation("berth.dev/gpu-topology",
                    "GPU0 GPU1 GPU2 GPU3 GPU4 GPU5 CPU Affinity NUMA Affinity\n"
                    "GPU0 X PIX PIX SYS SYS SYS 0-3 0\nGPU1 PIX X PIX SYS SYS SYS 0-3 0\n"
                    "GPU2 PIX PIX X SYS SYS SYS 0-3 0\nGPU3 SYS SYS SYS X PIX PIX 4-7 1\n"
                    "GPU4 SYS SYS SYS PIX X PIX 4-7 1\nGPU5 SYS SYS SYS PIX PIX X 4-7 1\n")
        .AddTo(site.cluster);
    return site.Fitting(Racked("a0", size).Request("nvidia.com/gpu", gpus)) == "xa1";
  };
  EXPECT_TRUE(starts(1, "4", "none"));
  EXPECT_FALSE(starts(1, "4", "single-numa-node"));
  EXPECT_TRUE(starts(2, "2", "single-numa-node"));
}

TEST(GroupLocalityTest, ExplainsWithFiguresAndRemediesThatWork) {
  TestCluster site("xa1 xa2 xb1");
  const auto check = [&](const PodBuilder& builder, const char* node, const char* text) {
    Pod pod = builder.Build();
    const Stages stages = site.plugin->Prepare({pod, site.cluster}).value();
    const Finding finding = stages.explain(*site.cluster.FindNode(node)).at(0);
    EXPECT_THAT(finding.message, HasSubstr(text));
    for (const Remedy& remedy : finding.remedies()) {
      WhatIf what_if(site.cluster);
      Pod edited = pod;
      remedy.apply(edited, what_if);
      EXPECT_TRUE(RunPlugin(*site.plugin, edited, site.cluster).scores.contains(node))
          << remedy.message;
    }
  };
  check(Racked("a0", 3), "xa1", "rack x/a has room for 2 of the group's 3 pods");
  check(Near("a0", 2).Annotation("berth.dev/group-within", "rakc"), "xa1", "the label rakc");
  site.Run(Racked("a0", 2));
  check(Racked("a1", 2), "xb1", "the group is in another rack, x/a; this node is in x/b");
  check(Plain(), "xa2", "default/a0, which has 1 of 2 pods; the hold ends within 2m");
}

TEST(GroupLocalityTest, NamesAMalformedAnnotationOrArgument) {
  const auto refusal = [](const PodBuilder& pod) {
    return TestCluster("xa1").Ask(pod).refused["xa1"];
  };
  for (const char* size : {"", "0", "-1", "two", "1.5", "99999999999"}) {
    EXPECT_THAT(refusal(Near("a0", 1).Annotation("berth.dev/group-size", size)),
                HasSubstr("is not a number of pods"));
  }
  EXPECT_EQ(refusal(Near("a0", 1).Annotation("berth.dev/group-within", "a b")),
            R"(berth.dev/group-within: "a b" is not a label key)");
  EXPECT_THAT(refusal(Plain().Annotation("berth.dev/group-size", "2")), HasSubstr("in no group"));
  EXPECT_THAT(MakePlugin("GroupLocality", "levels: ['a', 'a']"), FailsWith("listed twice"));
  EXPECT_THAT(MakePlugin("GroupLocality", "levels: 'a b'"), FailsWith("levels"));
  EXPECT_THAT(MakePlugin("GroupLocality", "hold_timeout {}"), FailsWith("holdTimeout"));
  EXPECT_THAT(MakePlugin("GroupLocality", "max_held_percent: 101"), FailsWith("maxHeldPercent"));
}

// Jobs of several sizes and shapes in any order. Other pods come too when the cap is out of the
// way.
void EveryJobThatStartsCompletes() {
  const bool crowded = Draw(0, 1) == 1;
  TestCluster site("xa0", fmt::format("max_held_percent: {}", crowded ? 100 : Draw(0, 100)));
  for (int i = Draw(2, 9); i > 0; --i) {
    TestCluster::Host(fmt::format("x{}{}", "ab"[Draw(0, 1)], i))
        .Allocatable("cpu", std::to_string(4 * Draw(1, 2)))
        .AddTo(site.cluster);
  }
  std::vector<PodBuilder> pods;
  std::map<char, int> sizes;
  for (const char job : {'a', 'b', 'c'}) {
    sizes[job] = Draw(1, 8);
    const std::string cpu = std::to_string(2 * Draw(1, 2));
    const std::string ns = std::to_string(Draw(0, 1));
    for (int i = 0; i < sizes[job]; ++i)
      pods.push_back(Racked(fmt::format("{}{}", job, i), sizes[job], ns).Request("cpu", cpu));
  }
  for (int i = crowded ? Draw(1, 12) : 0; i > 0; --i)
    pods.push_back(Plain(fmt::format("p{}", i)).Request("cpu", std::to_string(Draw(1, 4))));
  for (int i = static_cast<int>(pods.size()) - 1; i > 0; --i) std::swap(pods[i], pods[Draw(0, i)]);

  std::map<char, std::multiset<char>> racks;
  for (size_t before = 0; std::exchange(before, pods.size()) != pods.size();) {
    std::erase_if(pods, [&](const PodBuilder& pod) {
      const std::string node = site.Run(pod);
      if (!node.empty()) racks[pod.Build().key.name.view()[0]].insert(node[1]);
      return !node.empty();
    });
  }
  racks.erase('p');
  for (const auto& [job, used] : racks) {
    Require(std::ssize(used) == sizes[job], "a job that starts gets all its pods");
    Require(*used.begin() == *used.rbegin(), "a job stays in one rack");
  }
}

// A victim, even one that holds nothing, keeps the holds from being cached.
void CachedHoldsAreThoseFromScratch() {
  TestCluster site("xa1 xa2 xa3 xb1 xb2 xb3 ya1 ya2", "max_held_percent: 100");
  const PlacedPod nobody{PodBuilder("nobody").Shared(), site.cluster.nodes()[0]};
  for (int step = 0; step < 25; ++step) {
    const std::string node = site.cluster.nodes()[Draw(0, 7)]->name().str();
    const std::string name = fmt::format("{}{}", "abcp"[Draw(0, 3)], Draw(0, 2));
    PodBuilder pod = name[0] == 'p' ? Plain(name) : Racked(name, 4);
    if (name[0] == 'c') pod.Annotation("berth.dev/group-within", "block");
    if (Draw(0, 2) == 0) {
      site.Delete(pod);
    } else {
      pod.Request("cpu", "2").On(node, site.cluster.now()).AddTo(site.cluster);
    }
    site.Pass(Draw(0, 20));
    const Pod plain = Plain().Request("cpu", std::to_string(Draw(1, 4))).Build();
    Require(
        site.Ask(plain).Fitting() ==
            RunPlugin(*site.plugin, {plain, site.cluster, {&nobody, 1}, site.filters}).Fitting(),
        "the cache changes no answer");
  }
}

TEST(GroupHoldTest, TheCacheChangesNoAnswer) { CheckProperty(CachedHoldsAreThoseFromScratch); }

TEST(GroupHoldTest, NoOrderOfArrivalLeavesAJobHalfPlaced) {
  CheckProperty(EveryJobThatStartsCompletes);
}

}  // namespace
}  // namespace berth
