#include "engine/remote_plugin.h"

#include <map>

#include "base/text.h"
#include "engine/config_file.h"
#include "engine/engine.h"
#include "engine/schedule.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "proto/config.pb.h"

namespace berth {
namespace {

using testing::ElementsAre;

// What one service was told, and the nodes that it refuses.
struct ServiceLog {
  std::vector<std::string> calls;  // The nodes of each, as "a b".
  std::vector<std::string> bound;  // As "pod node".
  std::map<std::string, NodeResult> answers;
};

class LoggingService final : public RemotePlugin {
 public:
  explicit LoggingService(ServiceLog& log) : log_(log) {}

  PreparedCall PrepareCall(const Pod& /*pod*/, NodeSpan nodes,
                           const ClusterView& /*cluster*/) const override {
    std::vector<Symbol> names(nodes.size());
    std::ranges::transform(nodes, names.begin(), &NodeInfo::name);
    std::ranges::sort(names);
    return [this, names](const auto& wanted) {
      NodeResults results(absl::in_place);
      std::vector<std::string> asked;
      for (const Symbol& name : names) {
        if (!wanted(name)) continue;
        asked.push_back(name.str());
        (*results)[name] = log_.answers[name.str()];
      }
      if (!asked.empty()) log_.calls.push_back(Join(asked, " "));
      return results;
    };
  }
  void OnBound(const PodPtr& pod, const Symbol& node) const override {
    log_.bound.push_back(fmt::format("{} {}", pod->key.name, node));
  }

 private:
  ServiceLog& log_;
};

class RemotePluginTest : public testing::Test {
 protected:
  RemotePluginTest() {
    for (const char* name : {"a", "b", "c"})
      engine_.Apply(NodeBuilder(name).Allocatable("cpu", "4").Shared());
    engine_.Apply(NodeBuilder("tainted").Allocatable("cpu", "4").Tainted("team").Shared());
    engine_.Apply(PodBuilder("on-a").Request("cpu", "4").On("a").Shared());
  }

  Config TwoServices() {
    const auto find = [this](const v1::PluginConfig& entry) {
      ServiceLog* log = entry.name() == "First" ? &first_ : &second_;
      return PluginType{.create = [log](const google::protobuf::Message*) {
        return std::unique_ptr<Plugin>(std::make_unique<LoggingService>(*log));
      }};
    };
    return ParseConfig("c.yaml", R"(
profiles:
  - extends: berth
    plugins: [{name: First, grpc: {address: "x:1"}}, {name: Second, grpc: {address: "x:2"}}])",
                       find)
        .value();
  }

  static PodBuilder Web(std::string_view name = "web") {
    return PodBuilder(name).Scheduler("berth").Request("cpu", "3");
  }
  std::vector<Symbol> Passing(const PodBuilder& pod, bool dry_run = false) {
    return engine_.Filter({.pod = pod.Shared(), .every_node = true}, {.dry_run = dry_run})->passed;
  }

  ServiceLog first_;
  ServiceLog second_;
  Engine engine_{TwoServices()};
};

TEST_F(RemotePluginTest, EachIsAskedOnlyAboutWhatIsLeft) {
  first_.answers["b"].refusal = "no";
  EXPECT_THAT(Passing(Web()), ElementsAre("c"));
  EXPECT_THAT(first_.calls, ElementsAre("b c"));
  EXPECT_THAT(second_.calls, ElementsAre("c"));
}

TEST_F(RemotePluginTest, NoneIsCalledForAPodThatFitsNowhere) {
  EXPECT_THAT(Passing(Web().Request("memory", "1Gi")), ElementsAre());
  EXPECT_THAT(first_.calls, ElementsAre());
}

TEST_F(RemotePluginTest, ANodeThatALaterStockFilterRefusesKeepsThatReason) {
  Pod web = Web().Build();
  web.spread.push_back({.topology_key = names::kZone, .max_skew = 1});
  const FilterResult result =
      *engine_.Filter({.pod = std::make_shared<Pod>(web), .node_names = {"b"}});
  EXPECT_THAT(result.reasons, ElementsAre(testing::HasSubstr("PodTopologySpread")));
  EXPECT_THAT(first_.calls, ElementsAre());
}

TEST_F(RemotePluginTest, TheyJudgeTheNodesWherePreemptionWouldMakeRoom) {
  engine_.Apply(PodBuilder("on-b").Request("cpu", "4").On("b").Shared());
  engine_.Apply(PodBuilder("on-c").Request("cpu", "4").Priority(100).On("c").Shared());
  second_.answers["a"].refusal = "no";
  const auto kept = engine_.Preempt({.pod = Web().Priority(10).Shared(),
                                     .candidates = {{Symbol("a"), {Symbol("default/on-a")}},
                                                    {Symbol("b"), {Symbol("default/on-b")}}}});
  ASSERT_THAT(kept, IsOkAndHolds(testing::SizeIs(1)));
  EXPECT_EQ(kept->front().node, "b");
  EXPECT_THAT(first_.calls, ElementsAre("a b"));
}

TEST_F(RemotePluginTest, BerthEvictsOnANodeThatTheyPass) {
  engine_.EnableEvictions();
  for (const char* node : {"b", "c"}) first_.answers[node].refusal = "no";
  EXPECT_THAT(Passing(Web().Priority(10)), ElementsAre());
  EXPECT_THAT(first_.calls, ElementsAre("b c", "a"));
  EXPECT_TRUE(engine_.NextEvictions().has_value());
}

TEST_F(RemotePluginTest, AGroupIsPlannedOnNodesThatOnlyAnotherMemberMayUse) {
  const auto member = [](std::string_view name) {
    return Web(name)
        .Label("berth.dev/group", "g")
        .Annotation("berth.dev/group-size", "2")
        .Annotation("berth.dev/group-start", "together");
  };
  const PodBuilder worker =
      member("worker").Tolerate("team").Select(names::kHostname.view(), "tainted");
  engine_.Apply(member("leader").Shared());
  engine_.Apply(worker.Shared());
  first_.answers["b"].refusal = "no";
  EXPECT_THAT(Passing(member("leader")), ElementsAre("c"));
  EXPECT_THAT(Passing(worker), ElementsAre("tainted"));
}

TEST_F(RemotePluginTest, TheyHearOnceOfEachPodThatThisReplicaScheduled) {
  EXPECT_THAT(Passing(Web("tried"), /*dry_run=*/true), ElementsAre("b"));
  EXPECT_THAT(Passing(Web()), ElementsAre("b"));
  EXPECT_THAT(first_.bound, ElementsAre());
  engine_.Apply(Web().On("b").Shared());
  engine_.Apply(Web().On("b").Version("2").Shared());
  engine_.Apply(Web("tried").On("c").Shared());
  EXPECT_THAT(first_.bound, ElementsAre("web b"));
  EXPECT_THAT(second_.bound, ElementsAre("web b"));
}

TEST_F(RemotePluginTest, OfflineALaterBatchOfNodesIsAskedAboutToo) {
  ClusterState cluster;
  for (int i = 10; i < 20; ++i) {
    NodeBuilder(std::to_string(i)).Allocatable("cpu", "4").AddTo(cluster);
    first_.answers[std::to_string(i)].refusal = i < 19 ? "no" : "";
  }
  size_t from = 0;
  EXPECT_EQ(
      Schedule(Web().Shared(), TwoServices().profiles[0], cluster, {.first_fit_from = &from}).node,
      "19");
  EXPECT_THAT(second_.calls, ElementsAre("19"));
}

}  // namespace
}  // namespace berth
