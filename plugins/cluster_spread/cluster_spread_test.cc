#include <algorithm>

#include "base/text.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "plugins/testing/run.h"
#include "tests/support/objects.h"
#include "tests/support/property.h"

namespace berth {
namespace {

PodBuilder Replica(std::string_view name, std::string_view spread, std::string_view hash = "v1") {
  return PodBuilder(name).OfDeployment("web", hash).Annotation("berth.dev/spread", spread);
}

// A cluster whose nodes are named for their zones: "a1" is in zone "a".
struct Scene {
  explicit Scene(std::string_view nodes, std::string_view args = "")
      : plugin(MakePlugin("ClusterSpread", args).value()) {
    for (const std::string_view name : Split(Trim(nodes), " ")) Host(name).AddTo(cluster);
  }

  static NodeBuilder Host(std::string_view name) {
    return NodeBuilder(name)
        .Label("zone", name.substr(0, 1))
        .Label("host", name)
        .Allocatable("cpu", "4");
  }

  PluginResult Ask(const PodBuilder& pod) const { return RunPlugin(*plugin, pod.Build(), cluster); }

  // Books copies of a pod, each on the best node that it selects and tolerates.
  std::string Book(int count, const PodBuilder& like) {
    std::map<std::string, int> counts;
    while (count-- > 0) {
      auto pod = std::make_shared<Pod>(like.Build());
      pod->key.name = pod->uid = Symbol(fmt::format("booked-{}", ++booked));
      PluginResult result = RunPlugin(*plugin, *pod, cluster);
      std::erase_if(result.scores, [&](const auto& entry) {
        const Node& node = cluster.FindNode(entry.first)->node();
        return !pod->ToleratesTaintsOf(node) || !pod->ToleratesCordonOf(node) ||
               !pod->Selects(node);
      });
      const std::string best = result.Best();
      ++counts[best.empty() ? "pending" : best];
      if (!best.empty()) cluster.AddPod(pod, Symbol(best));
    }
    std::string text;
    for (const auto& [node, pods] : counts) text += fmt::format("{}={} ", node, pods);
    return std::string(Trim(text));
  }

  // Writes the deletion costs that are out of date, and returns how many were.
  size_t SyncCosts(const PodBuilder& like) {
    const std::vector<AnnotationPatch> patches = plugin->SyncAnnotations(like.Build(), cluster);
    for (const AnnotationPatch& patch : patches) {
      auto pod = std::make_shared<Pod>(*cluster.Find<Pod>(patch.pod));
      for (const auto& [key, value] : patch.annotations) pod->annotations.Set(key, value);
      cluster.Apply(pod);
    }
    return patches.size();
  }

  // The bound pods' nodes, from the pod that a ReplicaSet would delete last.
  std::vector<std::string> KeepingOrder() const {
    std::map<int64_t, std::string> by_cost;
    cluster.ForEach<Pod>([&](const Pod& pod) {
      by_cost[-ParseInt(pod.annotations[names::kDeletionCost].view()).value()] =
          pod.node_name.str();
    });
    std::vector<std::string> nodes;
    nodes.reserve(by_cost.size());
    for (const auto& [cost, node] : by_cost) nodes.push_back(node);
    return nodes;
  }

  std::unique_ptr<Plugin> plugin;
  ClusterState cluster;
  int booked = 0;
};

TEST(ClusterSpreadTest, EvensTheWidestLevelFirstCountingBookedPods) {
  for (const char* spread : {"zone,host", "zone=1,host=1", " zone = 1 , host "}) {
    EXPECT_EQ(Scene("a1 b1 b2 b3").Book(12, Replica("p", spread)), "a1=6 b1=2 b2=2 b3=2") << spread;
  }
}

TEST(ClusterSpreadTest, OnlyAHardLimitRefuses) {
  Scene scene("a1 b1");
  NodeBuilder("bare").AddTo(scene.cluster);
  for (const char* name : {"p", "q"}) Replica(name, "").On("a1").AddTo(scene.cluster);
  const PluginResult hard = scene.Ask(Replica("r", "zone=2"));
  EXPECT_EQ(hard.Fitting(), "b1");
  EXPECT_EQ(hard.refused.at("a1"), "the skew over zone would exceed 2");
  EXPECT_TRUE(hard.resolvable.at("a1"));
  EXPECT_EQ(hard.refused.at("bare"), "the node has no zone label");
  EXPECT_FALSE(hard.resolvable.at("bare"));
  EXPECT_EQ(scene.Ask(Replica("r", "zone=3")).Scores(), "a1=50 b1=100");
  EXPECT_EQ(scene.Ask(Replica("r", "zone")).Scores(), "a1=50 b1=100 bare=100");
}

TEST(ClusterSpreadTest, ARackIsKnownByItsWholePath) {
  Scene scene("a1");
  for (const std::string_view name : {"a1", "a2", "b1", "b2"}) {
    Scene::Host(name).Label("rack", name.substr(1)).AddTo(scene.cluster);
  }
  Replica("p", "").On("a1").AddTo(scene.cluster);
  EXPECT_EQ(scene.Ask(Replica("q", "zone,rack=1")).Fitting(), "a2 b1 b2");
}

TEST(ClusterSpreadTest, FollowsNodesThatAreRelabelledOrRemoved) {
  Scene scene("a1 b1 c1");
  const PodBuilder pod = Replica("p", "zone=1");
  EXPECT_EQ(scene.Book(2, pod), "a1=1 b1=1");
  Scene::Host("c1").Label("zone", "a").AddTo(scene.cluster);
  EXPECT_EQ(scene.Ask(pod).Fitting(), "a1 b1 c1");
  scene.cluster.Remove(Kind::kNode, {.name = Symbol("a1")});
  EXPECT_EQ(scene.Ask(pod).Fitting(), "c1");
}

TEST(ClusterSpreadTest, CountsOnlyLivePodsOfItsOwnGroupAndRevision) {
  const auto grouped = [](PodBuilder pod) { return pod.Label("berth.dev/group", "g"); };
  const PodBuilder plain = Replica("new", "zone=1");
  const struct {
    std::string_view name;
    PodBuilder pod;
    PodBuilder other;
    bool counts;
  } cases[] = {
      {"a sibling", plain, Replica("p", ""), true},
      {"an old revision", plain, Replica("p", "", "v0"), false},
      {"a terminating pod", plain, Replica("p", "").Deleting(), false},
      {"a finished pod", plain, Replica("p", "").Finished(), false},
      {"another workload", plain, PodBuilder("p").OfDeployment("db"), false},
      {"another workload of the group", grouped(plain),
       grouped(PodBuilder("p").OfDeployment("db", "v0")), true},
      {"an old revision in the group", grouped(plain), grouped(Replica("p", "", "v0")), false},
      {"another namespace", grouped(plain), grouped(PodBuilder("p", "other")), false},
  };
  for (const auto& c : cases) {
    Scene scene("a1 b1");
    PodBuilder(c.other).On("a1").AddTo(scene.cluster);
    EXPECT_EQ(scene.Ask(c.pod).Fitting(), c.counts ? "b1" : "a1 b1") << c.name;
  }
}

TEST(ClusterSpreadTest, LeavesOutDomainsWhereThePodCanNeverRun) {
  Scene scene("a1 a2 a3 a4");
  Scene::Host("a5").Tainted("t").AddTo(scene.cluster);
  Scene::Host("a6").Tainted("t").AddTo(scene.cluster);
  Scene::Host("a7").Cordoned().AddTo(scene.cluster);
  Scene::Host("b1").AddTo(scene.cluster);
  EXPECT_EQ(scene.Book(12, Replica("p", "host=1").Select("zone", "a")), "a1=3 a2=3 a3=3 a4=3");
  EXPECT_EQ(scene.Book(6, Replica("p", "host=1").Select("zone", "a").Tolerate("t")), "a5=3 a6=3");
}

TEST(ClusterSpreadTest, LeavesOutDomainsThatAreTooSmallOrHaveNoVolumeForThePod) {
  Scene scene("a1");
  Scene::Host("b1").Allocatable("cpu", "1").AddTo(scene.cluster);
  Replica("p", "").On("a1").AddTo(scene.cluster);
  ApplyYaml(scene.cluster, R"(
items:
- {kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner,
   volumeBindingMode: WaitForFirstConsumer}
- {kind: PersistentVolumeClaim, metadata: {name: data}, spec: {storageClassName: local}}
- {kind: PersistentVolume, metadata: {name: disk}, spec: {storageClassName: local, nodeAffinity:
    {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}}}
)");
  EXPECT_EQ(scene.Ask(Replica("q", "zone=1")).Fitting(), "b1");
  EXPECT_TRUE(scene.Ask(Replica("q", "zone=1").Request("cpu", "2")).refused.empty());
  EXPECT_TRUE(scene.Ask(Replica("q", "zone=1").Mount("data")).refused.empty());
}

TEST(ClusterSpreadTest, WeighsDomainsByTheirSize) {
  for (const char* spread : {"zone,host", "zone=1,host=1"}) {
    EXPECT_EQ(Scene("a1 b1 b2 b3", "weight_by: 'cpu'").Book(8, Replica("p", spread)),
              "a1=2 b1=2 b2=2 b3=2")
        << spread;
  }
}

TEST(ClusterSpreadTest, TheProfilesDefaultServesGroupsWithoutTheAnnotation) {
  Scene scene("a1 b1", "default_spread: 'zone'");
  Replica("p", "").On("a1").AddTo(scene.cluster);
  EXPECT_EQ(scene.Ask(PodBuilder("q").OfDeployment("web")).Scores(), "a1=20 b1=40");
  EXPECT_EQ(scene.Ask(Replica("q", "")).Scores(), "a1=0 b1=0");
  EXPECT_EQ(scene.Ask(PodBuilder("alone")).Scores(), "a1=0 b1=0");
}

TEST(ClusterSpreadTest, NamesAMalformedAnnotationOrArgument) {
  for (const char* spread :
       {"zone=0", "zone=", "zone=1.5", "zone,", "zone,zone", "a b", "=1", "a,b,c,d,e,f,g,h,i"}) {
    EXPECT_TRUE(
        Scene("a1").Ask(Replica("p", spread)).refused["a1"].starts_with("berth.dev/spread: "))
        << spread;
  }
  EXPECT_THAT(MakePlugin("ClusterSpread", "default_spread: 'zone=x'"), FailsWith("defaultSpread"));
  EXPECT_THAT(MakePlugin("ClusterSpread", "weight_by: 'cpus'"),
              FailsWith(R"(did you mean "cpu"?)"));
}

TEST(DeletionCostTest, ANewPodIsLastInLineUnlessCostsAreNotOursToSet) {
  Scene scene("a1 b1");
  scene.Book(2, Replica("p", "zone"));
  const auto cost = [&](const PodBuilder& pod) {
    return scene.Ask(pod).annotations[names::kDeletionCost].str();
  };
  EXPECT_EQ(cost(Replica("q", "zone")), "-3");
  EXPECT_EQ(cost(Replica("q", "zone").Annotation(names::kDeletionCost.view(), "7")), "");
  EXPECT_EQ(cost(Replica("q", "zone").OwnedBy("StatefulSet", "db")), "");
}

TEST(DeletionCostTest, AUsersCostStaysAndCountsForItsDomain) {
  Scene scene("a1 b1");
  Replica("kept", "zone")
      .Annotation(names::kDeletionCost.view(), "7")
      .On("a1")
      .AddTo(scene.cluster);
  Replica("p", "zone").On("a1").AddTo(scene.cluster);
  Replica("q", "zone").On("b1").AddTo(scene.cluster);
  EXPECT_EQ(scene.SyncCosts(Replica("p", "zone")), 2);
  EXPECT_EQ(Join(scene.KeepingOrder(), " "), "a1 b1 a1");
}

TEST(DeletionCostTest, ABigCohortIsRewrittenOnlyWhereItMust) {
  Scene scene("a1 b1 c1");
  for (int i = 0; i < 3000; ++i) {
    Replica(std::to_string(i), "zone").On(fmt::format("{:c}1", 'a' + i % 3)).AddTo(scene.cluster);
  }
  EXPECT_EQ(scene.SyncCosts(Replica("p", "zone")), 3000);
  Replica("new", "zone").On("b1").AddTo(scene.cluster);
  EXPECT_EQ(scene.SyncCosts(Replica("p", "zone")), 1);
}

// Nodes are named for their region and zone: "xa" is in region "x" and zone "a".
struct SharedZones : Scene {
  SharedZones(std::string_view nodes, std::string_view others,
              std::string_view owner = "ReplicaSet")
      : Scene("unused") {
    cluster.Remove(Kind::kNode, {.name = Symbol("unused")});
    for (const std::string_view name : Split(nodes, " ")) {
      NodeBuilder(name)
          .Label(names::kRegion.view(), name.substr(0, 1))
          .Zone(name.substr(1))
          .AddTo(cluster);
    }
    ApplyYaml(cluster, fmt::format("{{apiVersion: apps/v1, kind: {}, metadata: {{name: web-v1, "
                                   "annotations: {{berth.dev/other-replicas: '{}'}}}}}}",
                                   owner, others));
  }
};

constexpr std::string_view kByZone = "topology.kubernetes.io/zone";

TEST(OtherReplicasTest, FillTheirZonesAndBreakTiesInTheirOrder) {
  const struct {
    std::string_view others;
    int pods;
    std::string_view want;
  } cases[] = {
      {"a=3,b=1,c=0", 5, "xb=2 xc=3"}, {"c=0,a=0,b=0", 1, "xc=1"},  {"b=0,c=0,a=0", 2, "xb=1 xc=1"},
      {"c=0,elsewhere=9", 1, "xc=1"},  {" a = 2 ", 4, "xb=2 xc=2"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(SharedZones("xa xb xc", c.others).Book(c.pods, Replica("p", kByZone)), c.want)
        << c.others;
  }
}

TEST(OtherReplicasTest, AreReadFromAStatefulSetButNeverFromThePod) {
  const PodBuilder of_set = Replica("p", kByZone).OwnedBy("StatefulSet", "web-v1");
  EXPECT_EQ(SharedZones("xa xb", "a=2", "StatefulSet").Book(2, of_set), "xb=2");
  const PodBuilder marked = Replica("p", kByZone).Annotation(names::kOtherReplicas.view(), "a=2");
  EXPECT_EQ(SharedZones("xa xb", "").Book(2, marked), "xa=1 xb=1");
}

TEST(OtherReplicasTest, AMalformedValueIsIgnoredWhole) {
  for (const char* others : {"", "a", "a=2,b", "a=2,b=-1", "a=x", "a=2,=1", "a=99999999999"}) {
    EXPECT_EQ(SharedZones("xa xb", others).Ask(Replica("p", kByZone)).Scores(), "xa=100 xb=100")
        << others;
  }
}

TEST(OtherReplicasTest, AHardLimitCountsOnlyThisCluster) {
  SharedZones scene("xa xb", "a=9,b=0");
  EXPECT_EQ(scene.Book(5, Replica("p", "topology.kubernetes.io/zone=1")), "xa=2 xb=3");
}

TEST(OtherReplicasTest, ARegionCountsTheSumOfItsZones) {
  const PodBuilder pod = Replica("p", "topology.kubernetes.io/region,topology.kubernetes.io/zone");
  EXPECT_EQ(SharedZones("xa xb yc", "a=2,b=1,c=0").Book(4, pod), "xb=1 yc=3");
}

TEST(OtherReplicasTest, AScaleDownKeepsTheZonesThatOthersLeaveEmpty) {
  SharedZones scene("xa xb", "b=0,a=2");
  for (int i = 0; i < 5; ++i)
    Replica(std::to_string(i), kByZone).On(i < 2 ? "xa" : "xb").AddTo(scene.cluster);
  scene.SyncCosts(Replica("p", kByZone));
  EXPECT_EQ(Join(scene.KeepingOrder(), " "), "xb xb xb xa xa");
}

std::vector<std::string> DrawHosts() {
  std::vector<std::string> hosts;
  for (int zone = Draw(0, 2); zone >= 0; --zone) {
    for (int host = Draw(1, 3); host > 0; --host)
      hosts.push_back(fmt::format("{:c}{}", 'a' + zone, host));
  }
  return hosts;
}

// Pods in each zone ("a") and on each host ("a1").
using Tally = std::map<std::string, int>;

void CountOn(const std::string& host, Tally& tally, int pods = 1) {
  tally[host] += pods;
  tally[host.substr(0, 1)] += pods;
}

// The most that a domain leads a sibling by, among siblings that are short of their `full` count.
int Skew(const Tally& tally, const Tally& full = {}) {
  int skew = 0;
  for (const auto& [a, more] : tally) {
    for (const auto& [b, fewer] : tally) {
      const bool siblings = a.size() == b.size() && (a.size() == 1 || a[0] == b[0]);
      if (siblings && (full.empty() || fewer < full.at(b))) skew = std::max(skew, more - fewer);
    }
  }
  return skew;
}

TEST(ClusterSpreadTest, AnyChoiceAmongTheFittingNodesKeepsAHardSkew) {
  CheckProperty([] {
    const std::vector<std::string> hosts = DrawHosts();
    Scene scene(Join(hosts, " "));
    Tally tally;
    for (const std::string& host : hosts) CountOn(host, tally, 0);
    const int limit = Draw(1, 3);
    for (int i = Draw(1, 25); i > 0; --i) {
      const PodBuilder pod = Replica(std::to_string(i), fmt::format("zone={0},host={0}", limit));
      const auto fitting = scene.Ask(pod).scores;
      Require(!fitting.empty(), "some node fits");
      const std::string host =
          std::next(fitting.begin(), Draw(1, static_cast<int>(fitting.size())) - 1)->first;
      scene.cluster.AddPod(pod.Shared(), Symbol(host));
      CountOn(host, tally);
      Require(Skew(tally) <= limit, "the skew holds");
    }
  });
}

TEST(DeletionCostTest, EveryPrefixIsAsEvenAsThePodsAllow) {
  CheckProperty([] {
    const std::vector<std::string> hosts = DrawHosts();
    Scene scene(Join(hosts, " "));
    const PodBuilder like = Replica("p", "zone,host");
    for (int changes = Draw(1, 30); changes > 0; --changes) {
      const std::string& host = hosts[Draw(1, static_cast<int>(hosts.size())) - 1];
      Replica(std::to_string(Draw(0, 20)), "zone,host").On(host).AddTo(scene.cluster);
      if (Draw(0, 2) == 0) scene.SyncCosts(like);
    }
    scene.SyncCosts(like);
    Require(scene.SyncCosts(like) == 0, "settled costs need no write");
    const std::vector<std::string> order = scene.KeepingOrder();
    Require(order.size() == scene.cluster.objects(Kind::kPod).size(), "costs differ");
    Tally full;
    Tally kept;
    for (const std::string& host : order) {
      CountOn(host, full);
      CountOn(host, kept, 0);
    }
    for (const std::string& host : order) {
      CountOn(host, kept);
      Require(Skew(kept, full) <= 1, "the prefix is even");
    }
  });
}

}  // namespace
}  // namespace berth
