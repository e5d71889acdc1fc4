#include "plugins/stock/stock_fixture.h"
#include "plugins/testing/builders.h"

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

std::string HalfUsedNode() {
  return NodeDoc(
             "n", "",
             "status: {allocatable: {cpu: 10, memory: 10Gi, ephemeral-storage: 10Gi, pods: 9}}") +
         PodDoc("db", "n", "containers: [{resources: {requests: {cpu: 5, memory: 5Gi}}}]");
}

std::string Asks(std::string_view requests, std::string_view list = "containers") {
  return fmt::format("{}: [{{resources: {{requests: {{{}}}}}}}]", list, requests);
}

TEST(NodeResourcesFitTest, AddsUpAPodAsKubeSchedulerDoes) {
  const std::string app = Asks("cpu: 3, memory: 1Gi") + ", ";
  const std::string ratio =
      "strategy: RequestedToCapacityRatio shape {utilization: 60 score: 0} shape {utilization: 100 "
      "score: 10}";
  ExpectCases(
      "NodeResourcesFit", HalfUsedNode(),
      {{app + Asks("cpu: 5", "initContainers"), "n"},
       {app + "initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 3}}}]", "",
        "cpu: asks 6, 5 free of 10 allocatable"},
       {app + "overhead: {memory: 5Gi}", "", "memory: asks 6Gi, 5Gi free of 10Gi allocatable"},
       {app + "resources: {requests: {cpu: 6}}", ""},
       {app, "n=30"},
       {app + "resources: {requests: {cpu: 5}}", "n=30"},  // The score is by containers.
       {app, "n=50", "", ratio}});  // Memory scores 0, and is left out of the mean.
}

TEST(BalancedAllocationTest, FavoursEqualShares) {
  ExpectCases("NodeResourcesBalancedAllocation", HalfUsedNode(),
              {{Asks("cpu: 1, memory: 1Gi"), "n=100"},
               {Asks("cpu: 5"), "n=75"},
               {Asks("cpu: 1") + ", resources: {requests: {cpu: 5}}", "n=75"},
               {Asks(""), "n=0"},
               {Asks("cpu: 5"), "n=59", "",
                "resources {name: 'cpu'} resources {name: 'memory'} resources {name: "
                "'ephemeral-storage'}"}});
}

}  // namespace
}  // namespace berth
