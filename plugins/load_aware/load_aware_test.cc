#include <map>

#include "plugins/testing/builders.h"
#include "plugins/testing/inputs.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"

namespace berth {
namespace {

constexpr absl::Time kSampledAt = absl::FromUnixSeconds(100'000);

class LoadAwareTest : public testing::Test {
 protected:
  LoadAwareTest() {
    for (const char* name : {"a", "b"}) {
      NodeBuilder(name).Allocatable("cpu", "10").Allocatable("memory", "10Gi").AddTo(cluster_);
    }
  }

  void Sample(const std::map<std::string, double>& by_node, size_t query = 0) {
    SetSamples(cluster_, plugin_->Inputs().queries[query], kSampledAt, by_node);
  }
  std::string Scores() { return RunPlugin(*plugin_, web_, cluster_).Scores(); }
  absl::Status Fault() {
    std::vector<int64_t> scores(cluster_.nodes().size());
    return plugin_->Prepare({web_, cluster_})->score(cluster_.nodes(), scores);
  }
  void Use(std::string_view args) { plugin_ = MakePlugin("LoadAware", args).value(); }

  ClusterState cluster_;
  const Pod web_ = PodBuilder("web").Request("cpu", "1").Request("memory", "1Gi").Build();
  std::unique_ptr<Plugin> plugin_ = MakePlugin("LoadAware", "resources {name: 'cpu'}").value();
};

TEST_F(LoadAwareTest, GoesByWhatIsUsedAndNotByWhatIsRequested) {
  PodBuilder("idler").Request("cpu", "8").On("b").AddTo(cluster_);
  Sample({{"a", 0.7}, {"b", 0.1}});
  EXPECT_EQ(Scores(), "a=20 b=80");
}

TEST_F(LoadAwareTest, CountsAPodUntilTheSamplesCanShowIt) {
  Sample({{"a", 0.1}, {"b", 0.1}});
  PodBuilder("warm").Request("cpu", "5").On("a", kSampledAt - absl::Minutes(3)).AddTo(cluster_);
  PodBuilder("new").Request("cpu", "5").On("b", kSampledAt - absl::Minutes(2)).AddTo(cluster_);
  EXPECT_EQ(Scores(), "a=80 b=30");
  cluster_.SetTime(kSampledAt + absl::Hours(1000));
  EXPECT_EQ(Scores(), "a=80 b=30");
  cluster_.Remove(Kind::kPod, {Symbol("default"), Symbol("new")});
  EXPECT_EQ(Scores(), "a=80 b=80");
}

TEST_F(LoadAwareTest, CountsAPodThatStillPullsItsImage) {
  Sample({{"a", 0.1}, {"b", 0.1}});
  Pod pulling = PodBuilder("pulling").Request("cpu", "5").On("b").Build();
  pulling.stored = true;
  pulling.started = false;
  cluster_.Apply(std::make_shared<Pod>(pulling));
  EXPECT_EQ(Scores(), "a=80 b=30");
}

TEST_F(LoadAwareTest, SpreadsABurstOnceTheIdleNodeHasCaughtUp) {
  Sample({{"a", 0.4}, {"b", 0}});
  std::string chosen;
  for (int i = 0; i < 8; ++i)
    chosen +=
        BookBest(*plugin_, PodBuilder(std::to_string(i)).Request("cpu", "1").Shared(), cluster_);
  EXPECT_EQ(chosen, "bbbbabab");
}

TEST_F(LoadAwareTest, SpreadsABurstOfPodsThatRequestNothing) {
  Sample({{"a", 0.02}, {"b", 0}});
  std::string chosen;
  for (int i = 0; i < 4; ++i)
    chosen += BookBest(*plugin_, PodBuilder(std::to_string(i)).Shared(), cluster_);
  EXPECT_EQ(chosen, "bbab");
}

TEST_F(LoadAwareTest, JudgesANodeWithoutASampleByItsRequests) {
  PodBuilder("old").Request("cpu", "6").On("b").AddTo(cluster_);
  Sample({{"a", 0.2}, {"b", NAN}});
  EXPECT_EQ(Scores(), "a=70 b=30");
}

TEST_F(LoadAwareTest, WeighsItsResources) {
  Use("resources {name: 'cpu' weight: 3} resources {name: 'memory'}");
  Sample({{"a", 0.1}, {"b", 0.5}});
  Sample({{"a", 1.5}, {"b", 0.1}}, 1);
  EXPECT_EQ(Scores(), "a=60 b=50");
}

TEST_F(LoadAwareTest, LeavesOutAnExtendedResourceThatThePodDoesNotRequest) {
  Use("resources {name: 'cpu'} resources {name: 'nvidia.com/gpu' query: 'gpu'}");
  Sample({{"a", 0.1}, {"b", 0.5}});
  EXPECT_EQ(Scores(), "a=80 b=40");
}

TEST_F(LoadAwareTest, FillsUpToATargetAndNoFurther) {
  Use("resources {name: 'cpu' target_utilization: 50}");
  Sample({{"a", 0}, {"b", 0.3}});
  EXPECT_EQ(Scores(), "a=60 b=90");
  Sample({{"a", 0}, {"b", 0.5}});
  EXPECT_EQ(Scores(), "a=60 b=40");
}

TEST_F(LoadAwareTest, FailsOnSamplesThatCannotBeMeant) {
  EXPECT_THAT(Fault(), FailsWith("no samples"));
  Sample({{"elsewhere", 0.5}});
  EXPECT_THAT(Fault(), FailsWith("gave 1 series, and none names a node"));
  Sample({{"a", 70}, {"b", 10}});
  EXPECT_THAT(Fault(), FailsWith("it must give a share"));
}

TEST_F(LoadAwareTest, NamesABadArgument) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"resources {query: 'x'}", "resources[0].name: must be a resource"},
      {"resources {name: 'nvidia.com/gpu'}", "resources[0].query: must be set"},
      {"resources {name: 'cpu'} resources {name: 'cpu'}", "resources[1].name: cpu is listed twice"},
      {"resources {name: 'cpu' weight: 0}", "weight: must be from 1 to 100"},
      {"resources {name: 'cpu' target_utilization: 100}", "targetUtilization: must be from 1"},
      {"warm_up {seconds: -1}", "warmUp: must not be negative"}};
  for (const auto& [args, says] : cases)
    EXPECT_THAT(MakePlugin("LoadAware", args), FailsWith(says));
}

}  // namespace
}  // namespace berth
