#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"

namespace berth {
namespace {

PluginResult Priced(const PodBuilder& pod) {
  ClusterState cluster;
  NodeBuilder("big").Allocatable("cpu", "16").Label("price", "0.8").AddTo(cluster);
  NodeBuilder("small").Allocatable("cpu", "4").Label("price", "0.4").AddTo(cluster);
  NodeBuilder("unpriced").Allocatable("cpu", "4").AddTo(cluster);
  return RunPlugin(*MakePlugin("NodePrice", R"pb(label: "price")pb").value(), pod.Build(), cluster);
}

TEST(NodePriceTest, ScoresThePodsShareAndNotTheWholeNode) {
  EXPECT_EQ(Priced(PodBuilder("web").Request("cpu", "2")).Scores(), "big=100 small=50 unpriced=0");
}

TEST(NodePriceTest, KeepsToThePodsLimit) {
  const auto asking = [](std::string_view most) {
    return Priced(PodBuilder("web").Request("cpu", "2").Annotation("example.com/max-price", most));
  };
  EXPECT_EQ(asking("0.15").Fitting(), "big");
  EXPECT_EQ(asking("cheap").refused["big"], "example.com/max-price must be a number");
}

}  // namespace
}  // namespace berth
