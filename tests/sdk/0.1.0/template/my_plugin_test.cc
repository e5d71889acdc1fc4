#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"

namespace berth {
namespace {

TEST(MyPluginTest, ScoresTheShareThatIsLeft) {
  const auto plugin = MakePlugin("MyPlugin", R"pb(resource: "cpu")pb");
  ASSERT_THAT(plugin, IsOk());
  ClusterState cluster;
  NodeBuilder("idle").Allocatable("cpu", "8").AddTo(cluster);
  NodeBuilder("busy")
      .Allocatable("cpu", "8")
      .Running(PodBuilder("db").Request("cpu", "4").Build())
      .AddTo(cluster);

  const Pod pod = PodBuilder("web").Request("cpu", "2").Build();
  EXPECT_EQ(RunPlugin(**plugin, pod, cluster).Scores(), "busy=25 idle=75");
}

TEST(MyPluginTest, NamesTheMissingArgument) {
  EXPECT_THAT(MakePlugin("MyPlugin"), FailsWith("resource"));
}

}  // namespace
}  // namespace berth
