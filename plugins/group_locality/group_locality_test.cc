#include <algorithm>
#include <set>

#include "base/text.h"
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
struct Hall {
  explicit Hall(std::string_view nodes, std::string_view args = "")
      : plugin(
            MakePlugin("GroupLocality", fmt::format("levels: ['block', 'rack', 'absent'] {}", args))
                .value()) {
    cluster.SetTime(absl::FromUnixSeconds(3600));
    for (const std::string_view name : Split(Trim(nodes), " ")) Host(name).AddTo(cluster);
  }

  static NodeBuilder Host(std::string_view name) {
    return NodeBuilder(name)
        .Label("block", name.substr(0, 1))
        .Label("rack", name.substr(1, 1))
        .Allocatable("cpu", "4");
  }

  PluginResult Ask(const PodBuilder& pod) const { return RunPlugin(*plugin, pod.Build(), cluster); }
  std::string Fitting(const PodBuilder& pod) const { return Ask(pod).Fitting(); }

  // Books and binds the pod on the best node that has the CPU. Empty if there is none.
  std::string Run(PodBuilder builder) {
    const PodPtr pod = builder.Shared();
    PluginResult result = RunPlugin(*plugin, *pod, cluster);
    std::erase_if(result.scores, [&](const auto& entry) {
      return cluster.FindNode(entry.first)->Free(names::kCpu) < pod->Request(names::kCpu);
    });
    std::string best = result.Best();
    if (best.empty()) return best;
    cluster.Place(pod, Symbol(best));
    builder.On(best, cluster.now()).AddTo(cluster);
    return best;
  }

  void Delete(const PodBuilder& pod) { cluster.Remove(Kind::kPod, pod.Build().key); }
  void Pass(int seconds) { cluster.SetTime(cluster.now() + absl::Seconds(seconds)); }

  std::unique_ptr<Plugin> plugin;
  ClusterState cluster;
};

TEST(GroupLocalityTest, FillsTheSmallestDomainThatTakesTheWholeGroup) {
  const std::pair<int, const char*> cases[] = {
      {2, "yb1 yb2 "}, {3, "xa1 xa2 xa3 "}, {4, "xa1 xa2 xa3 xb1 "}, {5, "xa1 xa2 xa3 xb1 yb1 "}};
  for (const auto& [size, want] : cases) {
    Hall hall("xa1 xa2 xa3 xb1 yb1 yb2");
    std::string nodes;
    for (int i = 0; i < size; ++i) nodes += hall.Run(Near(fmt::format("a{}", i), size)) + " ";
    EXPECT_EQ(nodes, want);
  }
}

TEST(GroupLocalityTest, OneNodeIsTheSmallestDomain) {
  Hall hall("xa1 xa2");
  Hall::Host("xb1").Allocatable("cpu", "8").AddTo(hall.cluster);
  EXPECT_EQ(hall.Run(Near("a0", 2)), "xb1");
  EXPECT_EQ(hall.Run(Near("a1", 2)), "xb1");
}

TEST(GroupLocalityTest, GroupsThatArriveTogetherChooseDifferentRacks) {
  Hall hall("xa1 xa2 xa3 xb1 xb2 xb3");
  std::string nodes;
  for (const char* name : {"a0", "b0", "a1", "b1"}) nodes += hall.Run(Near(name, 2)) + " ";
  EXPECT_EQ(nodes, "xa1 xb1 xa2 xb2 ");
}

TEST(GroupLocalityTest, OnlyTheUsersOwnSpreadOutranksCloseness) {
  const Hall hall("xa1 xa2 xb1");
  EXPECT_EQ(hall.Ask(Near("a0", 2)).Scores(), "xa1=100 xa2=100 xb1=33");
  EXPECT_EQ(hall.Ask(Racked("a0", 2).Annotation("berth.dev/spread", "h")).Scores(), "xa1=0 xa2=0");
  const auto spread = MakePlugin("ClusterSpread", "default_spread: 'rack'").value();
  EXPECT_FALSE(spread->Prepare({Near("a0", 2).Build(), hall.cluster})->score);
}

TEST(GroupLocalityTest, ARackIsKnownByItsWholePath) {
  Hall hall("xa1 ya1");
  NodeBuilder("bare").Allocatable("cpu", "64").AddTo(hall.cluster);
  const PluginResult result = hall.Ask(Racked("a0", 2));
  EXPECT_EQ(result.Fitting(), "");
  EXPECT_EQ(result.refused.at("xa1"), "its rack has no room for the whole group");
  EXPECT_EQ(result.refused.at("bare"), "the node has no rack label");
}

TEST(GroupLocalityTest, CountsOnlyRoomThatThePodCouldUse) {
  const auto starts = [](const Pod& pod, const NodeBuilder& second) {
    Hall hall("xa1");
    Hall::Host("xa1").Label("ssd", "y").Allocatable("nvidia.com/gpu", "2").AddTo(hall.cluster);
    second.AddTo(hall.cluster);
    return !RunPlugin(*hall.plugin, pod, hall.cluster).scores.empty();
  };
  const NodeBuilder roomy = Hall::Host("xa2").Allocatable("cpu", "8");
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
  Hall hall("xa1 xa2 xb1 xb2 xb3");
  for (const char* name : {"a0", "a1"}) hall.Run(Racked(name, 2));
  hall.Pass(1000);
  hall.Delete(Racked("a1", 2));
  EXPECT_EQ(hall.Fitting(Racked("a2", 2)), "xa1 xa2");
  EXPECT_FALSE(hall.Ask(Plain()).scores.contains("xa2"));
  hall.Pass(120);
  EXPECT_EQ(hall.Run(Plain()), "xa2");
  EXPECT_EQ(hall.Run(Racked("a2", 2)), "");
}

TEST(GroupHoldTest, AnOrdinaryPodCostsNothingWithoutAHold) {
  Hall hall("xa1 xa2 xb1");
  const auto idle = [&] {
    const Stages stages = hall.plugin->Prepare({Plain().Build(), hall.cluster}).value();
    return !stages.filter && !stages.score;
  };
  EXPECT_TRUE(idle());
  hall.Run(Racked("a0", 2));
  EXPECT_FALSE(idle());
  hall.Run(Racked("a1", 2));
  EXPECT_TRUE(idle());
}

TEST(GroupHoldTest, KeepsOutAllButHigherPriorityUntilTheTimeout) {
  Hall hall("xa1 xa2 xb1");
  hall.Run(Racked("a0", 2));
  hall.Pass(119);
  EXPECT_EQ(hall.Ask(Plain()).refused.at("xa2"), "the room is held for another group");
  EXPECT_EQ(hall.Fitting(Plain().Priority(1)), "xa1 xa2 xb1");
  hall.Pass(1);
  EXPECT_EQ(hall.Fitting(Plain()), "xa1 xa2 xb1");
}

TEST(GroupHoldTest, LeavesTheRestOfANodeAndSaysHowMuch) {
  Hall hall("xa1 xb1 xc1");
  Hall::Host("xa1").Allocatable("cpu", "11").AddTo(hall.cluster);
  hall.Run(Racked("a0", 2));
  const Pod small = PodBuilder("small").Request("cpu", "1").Build();
  EXPECT_EQ(hall.plugin->Prepare({small, hall.cluster})->room(*hall.cluster.FindNode("xa1")), 3);
}

TEST(GroupHoldTest, FollowsABookingAndLeavesNoTraceOfARehearsal) {
  Hall hall("xa1 xa2 xb1");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(hall.Fitting(Plain()), "xa1 xa2 xb1");
    {
      Rehearsal rehearsal(hall.cluster);
      rehearsal.Place(Racked("a0", 2).Shared(), Symbol("xa1"));
      EXPECT_EQ(hall.Fitting(Plain()), "xa1 xb1");
    }
    hall.Pass(130);
  }
}

TEST(GroupHoldTest, IsReadFromBoundPodsAfterARestart) {
  for (const auto& [age, want] : {std::pair(119, "xa1 xb1"), std::pair(120, "xa1 xa2 xb1")}) {
    Hall hall("xa1 xa2 xb1");
    Racked("a0", 2).On("xa1", hall.cluster.now() - absl::Seconds(age)).AddTo(hall.cluster);
    EXPECT_EQ(hall.Fitting(Plain()), want);

    Hall dump("xa1 xa2 xb1");
    Racked("a0", 2).On("xa1", dump.cluster.now() - absl::Seconds(age)).AddTo(dump.cluster);
    Plain().Created(dump.cluster.now()).AddTo(dump.cluster);
    dump.cluster.SetTime(absl::UnixEpoch());
    EXPECT_EQ(dump.Fitting(Plain()), want);
  }
}

TEST(GroupHoldTest, NoneIsKeptForAMemberKnownToHaveFinished) {
  Hall hall("xa1 xa2 xb1");
  for (const char* name : {"a0", "a1"}) hall.Run(Racked(name, 2));
  Racked("a1", 2).On("xa2").Finished().AddTo(hall.cluster);
  EXPECT_EQ(hall.Run(Plain()), "xa2");
}

TEST(GroupHoldTest, IsNotRenewedByANewPodOrAnEdit) {
  Hall hall("xa1 xa2 xb1");
  hall.Run(Racked("a0", 2));
  hall.Pass(50);
  hall.Delete(Racked("a0", 2));
  hall.Pass(1);
  EXPECT_EQ(hall.Run(Racked("a1", 2)), "xa1");
  for (const int size : {1, 2})
    Racked("a1", size).On("xa1", hall.cluster.now()).AddTo(hall.cluster);
  EXPECT_EQ(hall.Fitting(Plain()), "xa1 xb1");
  hall.Pass(69);
  EXPECT_EQ(hall.Fitting(Plain()), "xa1 xa2 xb1");
}

TEST(GroupHoldTest, IsNotRenewedByPodsThatAreBookedAndNeverBound) {
  Hall hall("xa1 xa2 xb1");
  const PodPtr first = Racked("a0", 2).Shared();
  BookBest(*hall.plugin, first, hall.cluster);
  hall.Pass(50);
  hall.cluster.Unplace(first->uid);
  hall.Pass(1);
  BookBest(*hall.plugin, Racked("a1", 2).Shared(), hall.cluster);
  EXPECT_EQ(hall.Fitting(Plain()), "xa1 xb1");
  hall.Pass(69);
  EXPECT_EQ(hall.Fitting(Plain()), "xa1 xa2 xb1");
}

TEST(GroupHoldTest, AnUnusedHoldCountsAgainstItsNamespaceForASecondTimeout) {
  Hall hall("xa1 xa2 xa3 xa4");
  hall.Run(Racked("a0", 3));
  hall.Pass(100);
  hall.Delete(Racked("a0", 3));
  hall.Pass(139);
  EXPECT_THAT(hall.Ask(Racked("b0", 3)).refused.at("xa1"), HasSubstr("the namespace holds"));
  EXPECT_NE(hall.Fitting(Racked("b0", 3, "other")), "");
  hall.Pass(1);
  EXPECT_EQ(hall.Run(Racked("b0", 3)), "xa1");
}

TEST(GroupHoldTest, TheCapCoversAllGroupsOfANamespace) {
  Hall hall("xa1 xa2 xb1 xb2 xc1 xc2 xd1 xd2", "max_held_percent: 25");
  EXPECT_EQ(hall.Run(Racked("a0", 2)), "xa1");
  EXPECT_EQ(hall.Run(Racked("b0", 2)), "xb1");
  EXPECT_EQ(hall.Run(Racked("c0", 2)), "");
  Racked("d0", 2).On("xd1", hall.cluster.now()).AddTo(hall.cluster);
  EXPECT_EQ(hall.Ask(Plain()).refused.size(), 2);
  hall.Delete(Racked("d0", 2));
  EXPECT_EQ(hall.Run(Racked("a1", 2)), "xa2");
  EXPECT_EQ(hall.Run(Racked("c0", 2)), "xc1");
}

TEST(GroupHoldTest, AGroupAboveTheCapYieldsTheExcessButNotToAnotherGroup) {
  Hall hall("xa1 xa2 xa3 xa4 xa5 xa6", "max_held_percent: 20");
  hall.Run(Racked("a0", 4));
  EXPECT_EQ(hall.Fitting(Plain()), "xa1 xa3 xa4 xa5 xa6");
  EXPECT_EQ(hall.Run(Racked("b0", 4, "other")), "");
}

TEST(LauncherTest, TakesTheRoomiestRackAndItsWorkersStillCheckForRoom) {
  Hall hall("xa1 xb1 xb2 xb3");
  EXPECT_EQ(hall.Run(Launcher()), "xb1");
  hall.Pass(1000);
  EXPECT_EQ(hall.Ask(Racked("a0", 3)).refused.at("xb2"),
            "its rack has no room for the whole group");
  EXPECT_EQ(hall.Run(Racked("a0", 2)), "xb2");
  EXPECT_TRUE(hall.Ask(Plain()).refused.contains("xb3"));
}

TEST(LauncherTest, GoesOnlyWhereItsWaitingWorkersHaveRoom) {
  Hall hall("xa1 xa2 xa3");
  Hall::Host("xb1").Allocatable("cpu", "9").Label("ssd", "y").AddTo(hall.cluster);
  Racked("a0", 2).Select("ssd", "y").AddTo(hall.cluster);
  EXPECT_EQ(hall.Fitting(Launcher()), "xb1");
}

TEST(LauncherTest, NeitherCountsAsAWorkerNorTakesItsPlace) {
  Hall hall("xa1 xa2 xa3");
  hall.Run(Racked("a0", 2));
  EXPECT_EQ(hall.Run(Launcher()), "xa3");
  EXPECT_TRUE(hall.Ask(Plain()).refused.contains("xa2"));
  EXPECT_EQ(hall.Run(Racked("a1", 2)), "xa2");
}

TEST(GroupHoldTest, AMemberWithoutTheRuleNeitherEndsNorMovesIt) {
  Hall hall("xa1 xa2 xb1 xb2 xb3");
  EXPECT_EQ(hall.Run(Racked("a0", 3)), "xb1");
  Near("a1", 3).On("xa1", hall.cluster.now()).AddTo(hall.cluster);
  EXPECT_EQ(hall.Fitting(Plain()), "xa1 xa2 xb1 xb3");
  EXPECT_EQ(hall.Fitting(Racked("a2", 3)), "xb1 xb2 xb3");
}

TEST(GroupHoldTest, AMemberThatAsksForMoreIsCheckedLikeTheFirst) {
  Hall hall("xa1 xa2 xa3 xa4");
  hall.Run(Racked("a0", 1));
  hall.Pass(1000);
  EXPECT_EQ(hall.Fitting(Racked("a1", 1000000)), "");
  EXPECT_EQ(hall.Run(Racked("a1", 3)), "xa2");
  EXPECT_EQ(hall.Fitting(Plain()), "xa1 xa2 xa4");

  Hall capped("xa1 xa2 xa3 xa4 xa5 xa6", "max_held_percent: 20");
  capped.Run(Racked("a0", 1));
  capped.Run(Racked("b0", 2));
  EXPECT_THAT(capped.Ask(Racked("a1", 3)).refused.at("xa6"), HasSubstr("the namespace holds"));

  Hall small("xa1 xa2");
  EXPECT_EQ(small.Run(Launcher().Annotation("berth.dev/group-size", "3")), "xa1");
  EXPECT_EQ(small.Fitting(Racked("a1", 3)), "");
}

TEST(GroupHoldTest, AGroupThatCouldNeverFitHoldsNoMoreThanTheCap) {
  Hall hall("xa1 xa2 xa3 xa4 xa5 xa6");
  Racked("a0", 1000000).On("xa1", hall.cluster.now()).AddTo(hall.cluster);
  EXPECT_EQ(hall.Run(Racked("b0", 2, "other")), "xa5");
  EXPECT_EQ(hall.Run(Racked("b1", 2, "other")), "xa6");
}

TEST(GroupHoldTest, AResubmittedGroupWaitsUntilItCanHold) {
  for (const int age : {60, 120, 239}) {
    Hall hall("xa1 xa2 xb1");
    hall.Run(Racked("a0", 2));
    hall.Pass(1);
    hall.Delete(Racked("a0", 2));
    hall.Pass(age - 1);
    EXPECT_THAT(hall.Ask(Racked("a1", 2)).refused["xa1"], HasSubstr("wait for a new one")) << age;
    hall.Pass(240 - age);
    EXPECT_EQ(hall.Run(Racked("a1", 2)), "xa1");
    hall.Pass(119);
    EXPECT_EQ(hall.Fitting(Plain()), "xa1 xb1");
  }
}

TEST(GroupLocalityTest, CountsNoRoomWhereSingleNumaNodeRefusesThePod) {
  const auto starts = [](int size, const char* gpus, const char* policy) {
    Hall hall("xb1");
    Hall::Host("xa1")
        .Allocatable("cpu", "64")
        .Allocatable("nvidia.com/gpu", "6")
        .Label("berth.dev/topology-manager-policy", policy)
        .Annotation("berth.dev/gpu-topology",
                    "GPU0 GPU1 GPU2 GPU3 GPU4 GPU5 CPU Affinity NUMA Affinity\n"
                    "GPU0 X PIX PIX SYS SYS SYS 0-3 0\nGPU1 PIX X PIX SYS SYS SYS 0-3 0\n"
                    "GPU2 PIX PIX X SYS SYS SYS 0-3 0\nGPU3 SYS SYS SYS X PIX PIX 4-7 1\n"
                    "GPU4 SYS SYS SYS PIX X PIX 4-7 1\nGPU5 SYS SYS SYS PIX PIX X 4-7 1\n")
        .AddTo(hall.cluster);
    return hall.Fitting(Racked("a0", size).Request("nvidia.com/gpu", gpus)) == "xa1";
  };
  EXPECT_TRUE(starts(1, "4", "none"));
  EXPECT_FALSE(starts(1, "4", "single-numa-node"));
  EXPECT_TRUE(starts(2, "2", "single-numa-node"));
}

TEST(GroupLocalityTest, ExplainsWithFiguresAndRemediesThatWork) {
  Hall hall("xa1 xa2 xb1");
  const auto check = [&](const PodBuilder& builder, const char* node, const char* text) {
    Pod pod = builder.Build();
    const Stages stages = hall.plugin->Prepare({pod, hall.cluster}).value();
    const Finding finding = stages.explain(*hall.cluster.FindNode(node)).at(0);
    EXPECT_THAT(finding.message, HasSubstr(text));
    for (const Remedy& remedy : finding.remedies()) {
      Rehearsal rehearsal(hall.cluster);
      Pod edited = pod;
      remedy.apply(edited, rehearsal);
      EXPECT_TRUE(RunPlugin(*hall.plugin, edited, hall.cluster).scores.contains(node))
          << remedy.message;
    }
  };
  check(Racked("a0", 3), "xa1", "rack x/a has room for 2 of the group's 3 pods");
  check(Near("a0", 2).Annotation("berth.dev/group-within", "rakc"), "xa1", "the label rakc");
  hall.Run(Racked("a0", 2));
  check(Racked("a1", 2), "xb1", "the group is in another rack, x/a; this node is in x/b");
  check(Plain(), "xa2", "default/a0, which has 1 of 2 pods; the hold ends within 2m");
}

TEST(GroupLocalityTest, NamesAMalformedAnnotationOrArgument) {
  const auto refusal = [](const PodBuilder& pod) { return Hall("xa1").Ask(pod).refused["xa1"]; };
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
  Hall hall("xa0", fmt::format("max_held_percent: {}", crowded ? 100 : Draw(0, 100)));
  for (int i = Draw(2, 9); i > 0; --i) {
    Hall::Host(fmt::format("x{}{}", "ab"[Draw(0, 1)], i))
        .Allocatable("cpu", std::to_string(4 * Draw(1, 2)))
        .AddTo(hall.cluster);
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
      const std::string node = hall.Run(pod);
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

TEST(GroupHoldTest, NoOrderOfArrivalLeavesAJobHalfPlaced) {
  CheckProperty(EveryJobThatStartsCompletes);
}

}  // namespace
}  // namespace berth
