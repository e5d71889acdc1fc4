#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"

namespace berth::fragmentation {
namespace {

constexpr std::string_view kGpu = "nvidia.com/gpu";

NodeBuilder Machine(std::string_view name, int gpus, int cpu = 64) {
  return NodeBuilder(name)
      .Allocatable(kGpu, std::to_string(gpus))
      .Allocatable("cpu", std::to_string(cpu))
      .Allocatable("memory", "256Gi");
}

PodBuilder Job(std::string_view name, int gpus, int cpu = 1) {
  return PodBuilder(name).Request(kGpu, std::to_string(gpus)).Request("cpu", std::to_string(cpu));
}

class GpuFragmentationTest : public testing::Test {
 protected:
  void Add(std::initializer_list<NodeBuilder> nodes) {
    for (const NodeBuilder& node : nodes) node.AddTo(cluster_);
  }
  // A pod on a node that is not in the cluster adds to the mix and takes no room.
  void Seen(PodBuilder pod) { pod.On("elsewhere").AddTo(cluster_); }
  PluginResult Score(const PodBuilder& pod, std::string_view args = "") {
    return RunPlugin(*MakePlugin("GpuFragmentation", args).value(), pod.Build(), cluster_);
  }
  std::string Best(const PodBuilder& pod) { return Score(pod).Best(); }

  ClusterState cluster_;
};

TEST_F(GpuFragmentationTest, WithNoHistoryPrefersFewerFreeGpusAndThenLessCpu) {
  Add({Machine("a", 8), Machine("b", 4, 96), Machine("c", 4)});
  EXPECT_EQ(Score(Job("p", 1)).Scores(), "a=95 b=99 c=100");
}

TEST_F(GpuFragmentationTest, LeavesNoRemainderThatTheMixCannotUse) {
  Add({Machine("a", 3), Machine("b", 4)});
  EXPECT_EQ(Best(Job("p", 2)), "b");
}

TEST_F(GpuFragmentationTest, KeepsTheOnlyNodeThatALargeJobFits) {
  Add({Machine("a", 4, 128), Machine("b", 8)});
  EXPECT_EQ(Best(Job("p", 1)), "a");
  Seen(Job("large", 4, 100));
  EXPECT_EQ(Best(Job("p", 1)), "b");
}

TEST_F(GpuFragmentationTest, LearnsFromPlacedPodsOnly) {
  Add({Machine("a", 4, 128), Machine("b", 8)});
  const PodPtr large = Job("large", 4, 100).Shared();
  const std::string before = Score(Job("p", 1)).Scores();
  cluster_.Apply(large);
  EXPECT_EQ(Score(Job("p", 1)).Scores(), before);
  cluster_.AddPod(large, Symbol("elsewhere"));
  EXPECT_NE(Score(Job("p", 1)).Scores(), before);
  cluster_.RemovePod(large->uid);
  EXPECT_EQ(Score(Job("p", 1)).Scores(), before);
}

TEST_F(GpuFragmentationTest, LearnsNothingFromADaemon) {
  Add({Machine("a", 4, 128), Machine("b", 8)});
  Seen(Job("large", 4, 100).OwnedBy("DaemonSet", "burn-in"));
  EXPECT_EQ(Best(Job("p", 1)), "a");
}

TEST_F(GpuFragmentationTest, APodWithoutGpusKeepsAwayFromFreeOnes) {
  Add({Machine("a", 4), Machine("b", 0)});
  EXPECT_EQ(Best(Job("web", 0, 16)), "b");
}

TEST_F(GpuFragmentationTest, KeepsCpuBesideFreeGpus) {
  Add({Machine("a", 4, 32), Machine("b", 4, 96)});
  Seen(Job("train", 1, 8));
  // On a, two GPUs would be left without CPU, at half a GPU each.
  EXPECT_EQ(Score(Job("web", 0, 16)).Scores(), "a=50 b=100");
}

TEST_F(GpuFragmentationTest, KeepsMemoryBesideFreeGpus) {
  Add({Machine("a", 4), Machine("b", 4).Allocatable("memory", "1Ti")});
  Seen(Job("train", 1).Request("memory", "64Gi"));
  EXPECT_EQ(Best(PodBuilder("cache").Request("memory", "128Gi")), "b");
}

TEST_F(GpuFragmentationTest, KeepsTheModelInShortestSupply) {
  Add({Machine("a", 2).Label("model", "rare"), Machine("b", 8).Label("model", "common")});
  EXPECT_EQ(Best(Job("p", 1)), "a");
  Seen(Job("rare", 1).Select("model", "rare"));
  Seen(Job("common-1", 1).Select("model", "common"));
  Seen(Job("common-2", 1).Select("model", "common"));
  EXPECT_EQ(Best(Job("p", 1)), "b");
}

TEST_F(GpuFragmentationTest, FollowsNodesAsTheyChange) {
  Add({Machine("a", 2).Label("model", "rare"), Machine("b", 4), Machine("c", 8)});
  Seen(Job("rare", 1).Select("model", "rare"));
  EXPECT_EQ(Best(Job("p", 1)), "b");
  Add({Machine("b", 4).Label("model", "rare")});
  EXPECT_EQ(Best(Job("p", 1)), "c");
  cluster_.Remove(Kind::kNode, Machine("a", 2).Shared()->key);
  Add({Machine("d", 2)});  // It takes over a's index.
  EXPECT_EQ(Best(Job("p", 1)), "d");
}

TEST_F(GpuFragmentationTest, ACordonedNodeIsNoSupply) {
  Add({Machine("a", 2).Label("model", "x"), Machine("b", 4).Label("model", "y"),
       Machine("c", 8).Label("model", "x")});
  Seen(Job("x", 1).Select("model", "x"));
  Seen(Job("y", 1).Select("model", "y"));
  EXPECT_EQ(Best(Job("p", 1)), "a");
  Add({Machine("c", 8).Label("model", "x").Cordoned()});
  EXPECT_EQ(Best(Job("p", 1)), "b");
}

TEST_F(GpuFragmentationTest, WeighsOnlyTheLeadingShapes) {
  Add({Machine("a", 4, 128), Machine("b", 8)});
  Seen(Job("large", 4, 100));
  Seen(Job("fits-nowhere", 16));
  EXPECT_EQ(Score(Job("p", 1), "max_shapes: 2").Best(), "b");
  EXPECT_EQ(Score(Job("p", 1), "max_shapes: 1").Best(), "a");
}

TEST_F(GpuFragmentationTest, CountsTheResourceItIsGiven) {
  Add({Machine("a", 2).Allocatable("amd.com/gpu", "8"),
       Machine("b", 8).Allocatable("amd.com/gpu", "2")});
  const PodBuilder pod = PodBuilder("p").Request("amd.com/gpu", "1");
  EXPECT_EQ(Score(pod, R"(resource: "amd.com/gpu")").Best(), "b");
}

TEST_F(GpuFragmentationTest, RefusesNoNodeAndStaysInRangeWhateverTheAmounts) {
  const PodBuilder huge = PodBuilder("huge").Request(kGpu, "8E").Request("memory", "8E");
  Add({Machine("a", 1).Running(huge.Build()), Machine("b", 1).Allocatable(kGpu, "8E"),
       NodeBuilder("c")});
  EXPECT_EQ(Score(Job("p", 1)).Fitting(), "a b c");
  EXPECT_EQ(Score(PodBuilder(huge).Uid("other")).Fitting(), "a b c");
}

TEST(GpuFragmentationArgsTest, NamesTheBadArgument) {
  EXPECT_THAT(MakePlugin("GpuFragmentation", R"(resource: "cpu")"),
              StatusIs(absl::StatusCode::kInvalidArgument, testing::StartsWith("resource: ")));
  EXPECT_THAT(MakePlugin("GpuFragmentation", "max_shapes: 1025"),
              StatusIs(absl::StatusCode::kInvalidArgument, testing::StartsWith("maxShapes: ")));
}

}  // namespace
}  // namespace berth::fragmentation
