#include "tests/support/builders.h"
#include "tests/support/matchers.h"
#include "tests/support/plugins.h"

namespace berth {
namespace {

PluginResult RunStock(std::string_view name, const PodBuilder& pod,
                      const std::vector<NodeBuilder>& nodes, std::string_view args = "") {
  ClusterState cluster;
  for (const NodeBuilder& node : nodes) node.AddTo(cluster);
  return RunPlugin(*MakePlugin(name, args).value(), pod.Build(), cluster);
}

NodeBuilder Machine(std::string_view name) {
  return NodeBuilder(name).Allocatable("cpu", "8").Allocatable("memory", "8Gi");
}

PodBuilder Asking(std::string_view name, std::string_view cpu, std::string_view memory) {
  return PodBuilder(name).Request("cpu", cpu).Request("memory", memory);
}

TEST(NodeResourcesFitTest, TellsFullFromTooSmall) {
  const PluginResult result =
      RunStock("NodeResourcesFit", Asking("web", "2", "1Gi"),
               {Machine("exact").Running(Asking("a", "6", "7Gi").Build()),
                Machine("full").Running(Asking("b", "6001m", "0").Build()),
                Machine("small").Allocatable("memory", "1G"),
                Machine("crowded").Allocatable("pods", "1").Running(PodBuilder("c").Build())});
  EXPECT_EQ(result.Fitting(), "exact");
  EXPECT_EQ(result.refused.at("full"), "insufficient cpu");
  EXPECT_TRUE(result.resolvable.at("full"));
  EXPECT_EQ(result.refused.at("small"), "insufficient memory");
  EXPECT_FALSE(result.resolvable.at("small"));
  EXPECT_EQ(result.refused.at("crowded"), "too many pods");
}

TEST(NodeResourcesFitTest, ChecksOnlyWhatIsAskedForAndNotIgnored) {
  const PodBuilder pod = PodBuilder("web").Request("example.com/x", "1");
  const NodeBuilder node = Machine("n").Running(Asking("over", "9", "0").Build());
  EXPECT_EQ(RunStock("NodeResourcesFit", pod, {node}).Fitting(), "");
  EXPECT_EQ(
      RunStock("NodeResourcesFit", pod, {node}, "ignored_resources: 'example.com/x'").Fitting(),
      "n");
}

TEST(NodeResourcesFitTest, ScoresByStrategyAndWeight) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "busy=25 idle=62"},
      {"strategy: MostAllocated", "busy=75 idle=37"},
      {"resources {name: 'cpu' weight: 4} resources {name: 'memory'}", "busy=25 idle=70"},
      {"resources {name: 'cpu'} resources {name: 'example.com/unused'}", "busy=25 idle=75"},
  };
  const std::vector nodes = {Machine("idle"),
                             Machine("busy").Running(Asking("db", "4", "2Gi").Build())};
  for (const auto& [args, want] : cases) {
    EXPECT_EQ(RunStock("NodeResourcesFit", Asking("web", "2", "4Gi"), nodes, args).Scores(), want)
        << args;
  }
}

TEST(NodeResourcesFitTest, ScoresAPodWithoutRequestsAs100mAnd200Mi) {
  const NodeBuilder node = NodeBuilder("n").Allocatable("cpu", "1").Allocatable("memory", "400Mi");
  EXPECT_EQ(RunStock("NodeResourcesFit", PodBuilder("web"), {node}).Scores(), "n=70");
}

TEST(NodeResourcesFitTest, NamesTheBadArgument) {
  EXPECT_THAT(MakePlugin("NodeResourcesFit", "resources {name: 'cpu' weight: 0}"),
              FailsWith("resources[0].weight"));
}

TEST(StockFiltersTest, HeedTaintsCordonsAndSelectors) {
  const std::vector nodes = {
      NodeBuilder("a").Tainted("t"), NodeBuilder("b").Cordoned(),
      NodeBuilder("c").Tainted("t", TaintEffect::kPreferNoSchedule).Zone("z")};
  const PodBuilder pod = PodBuilder("web").Select(names::kZone.view(), "z");
  const PodBuilder tolerant = PodBuilder("agent").Tolerate("");
  EXPECT_EQ(RunStock("TaintToleration", pod, nodes).Fitting(), "b c");
  EXPECT_EQ(RunStock("NodeUnschedulable", pod, nodes).Fitting(), "a c");
  EXPECT_EQ(RunStock("NodeAffinity", pod, nodes).Fitting(), "c");
  for (const char* plugin : {"TaintToleration", "NodeUnschedulable", "NodeAffinity"}) {
    EXPECT_EQ(RunStock(plugin, tolerant, nodes).Fitting(), "a b c") << plugin;
  }
}

}  // namespace
}  // namespace berth
