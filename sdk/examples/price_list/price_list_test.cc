#include "plugins/testing/builders.h"
#include "plugins/testing/inputs.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"

namespace berth {
namespace {

TEST(PriceListTest, ScoresThePriceOfACpu) {
  const auto plugin = MakePlugin("PriceList", R"pb(namespace: "ops" name: "prices")pb").value();
  ClusterState cluster;
  for (const char* type : {"m5.xlarge", "t3.xlarge", "unlisted"}) {
    NodeBuilder(type)
        .Allocatable("cpu", "4")
        .Label("node.kubernetes.io/instance-type", type)
        .AddTo(cluster);
  }
  SetWatched(cluster, plugin->Inputs().watches[0],
             {{"prices", R"({"data": {"m5.xlarge": "0.2", "t3.xlarge": "0.1"}})"}});
  EXPECT_EQ(RunPlugin(*plugin, PodBuilder("web").Build(), cluster).Scores(),
            "m5.xlarge=50 t3.xlarge=100 unlisted=0");
}

}  // namespace
}  // namespace berth
