#include "engine/rebalance/rebalance.h"

#include <gtest/gtest.h>

#include <set>

#include "base/text.h"
#include "engine/config_file.h"
#include "engine/rebalance/compare.h"
#include "engine/replacement.h"
#include "plugins/testing/builders.h"
#include "tests/support/objects.h"
#include "tests/support/property.h"

namespace berth::rebalance {
namespace {

std::unique_ptr<OfflineCluster> NewCluster(std::string_view only = "") {
  return std::make_unique<OfflineCluster>(Profiles::Make(DefaultConfig().value(), {}, only).value(),
                                          absl::UnixEpoch());
}

PodBuilder Replica(std::string_view workload, int number, std::string_view cpu = "1") {
  return PodBuilder(fmt::format("{}-{}", workload, number))
      .OfDeployment(workload)
      .Label("app", workload)
      .Scheduler("berth")
      .Request("cpu", cpu);
}

class Rebalancing : public testing::Test {
 protected:
  // A node's zone is its first letter.
  void AddNodes(std::initializer_list<std::string_view> names, std::string_view cpu = "4") {
    for (const std::string_view name : names)
      Add(NodeBuilder(name).Zone(name.substr(0, 1)).Allocatable("cpu", cpu).Shared());
  }
  void Add(ObjectPtr object) { offline_->Add(std::move(object)); }
  void AddYaml(std::string_view text) { ApplyYaml(offline_->cluster(), text); }
  void AddReplicas(std::string_view workload, std::initializer_list<std::string_view> nodes,
                   std::string_view cpu = "1") {
    int number = 0;
    for (const std::string_view node : nodes)
      Add(Replica(workload, number++, cpu).On(node).Shared());
  }
  void Edit(std::string_view name, const std::function<void(Pod&)>& edit) {
    auto pod = std::make_shared<Pod>(*Find(name));
    edit(*pod);
    Add(std::move(pod));
  }
  PodPtr Find(std::string_view name) const {
    return offline_->cluster().Get<Pod>({Symbol("default"), Symbol(name)});
  }

  // "web-0 a1>b1, web-1 a1>c1"
  std::string Moves(const Request& request) {
    plan_ = PlanMoves(*offline_, request);
    std::vector<std::string> moves;
    moves.reserve(plan_.moves.size());
    for (const Move& move : plan_.moves)
      moves.push_back(fmt::format("{} {}>{}", move.pod->key.name, move.from, move.to));
    return Join(moves, ", ");
  }
  std::string RoomFor(std::string_view pod, size_t max_moves = 100) {
    return Moves({.goal = Goal::kRoomFor, .pod = Find(pod), .max_moves = max_moves});
  }

  const std::unique_ptr<OfflineCluster> offline_ = NewCluster();
  MovePlan plan_;
};

TEST_F(Rebalancing, SpreadsWithTheFewestMoves) {
  AddNodes({"a1", "a2", "b1", "c1"});
  AddReplicas("web", {"a1", "a1", "a1", "a1", "a2", "b1"});
  EXPECT_EQ(Moves({Goal::kSpread}), "web-0 a1>c1, web-1 a1>b1, web-2 a1>c1");
  EXPECT_EQ(plan_.moves[0].reason, "Deployment default/web is skewed: zone a=5 b=1 c=0");
  EXPECT_TRUE(plan_.still_skewed.empty());
  EXPECT_EQ(Moves({.goal = Goal::kSpread, .max_moves = 1}), "web-0 a1>c1");
}

TEST_F(Rebalancing, AZoneThatIsFullIsReportedAndOneThatIsBarredIsNot) {
  AddNodes({"a1", "b1"});
  AddReplicas("web", {"a1", "a1", "a1"});
  AddReplicas("big", {"b1"}, "4");
  EXPECT_EQ(Moves({Goal::kSpread}), "");
  EXPECT_EQ(plan_.still_skewed,
            std::vector<std::string>{"Deployment default/web: zone a=3 b=0; no node in an emptier "
                                     "domain can take a pod that may move"});
  Add(NodeBuilder("b1").Zone("b").Allocatable("cpu", "8").Tainted("reserved").Shared());
  EXPECT_EQ(Moves({Goal::kSpread}), "");
  EXPECT_TRUE(plan_.still_skewed.empty());
}

TEST_F(Rebalancing, APodsOwnMaxSkewIsEnough) {
  AddNodes({"a1", "b1"});
  AddReplicas("web", {"a1", "a1", "a1", "b1"});
  for (const std::string_view name : {"web-0", "web-1", "web-2", "web-3"}) {
    Edit(name, [](Pod& pod) {
      pod.spread = {{.topology_key = names::kZone,
                     .max_skew = 2,
                     .selector = LabelSelector::Exactly(pod.labels)}};
    });
  }
  EXPECT_EQ(Moves({Goal::kSpread}), "");
}

TEST_F(Rebalancing, FreesTheNodesWithTheFewestPodsAndOnlyWholeOnes) {
  AddNodes({"a1", "a2", "a3", "a4"}, "8");
  AddReplicas("p", {"a1"});
  AddReplicas("q", {"a2"});
  AddReplicas("r", {"a2"});
  for (const std::string_view name : {"s", "t", "u"}) AddReplicas(name, {"a3"});
  Add(PodBuilder("agent").OwnedBy("DaemonSet", "agent").On("a1").Shared());
  EXPECT_EQ(Moves({.goal = Goal::kFreeNodes, .max_moves = 2}), "p-0 a1>a3");
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "p-0 a1>a3, r-0 a2>a3, q-0 a2>a3");
  EXPECT_EQ(plan_.freed_nodes, (std::vector{Symbol("a1"), Symbol("a2")}));
  EXPECT_EQ(Moves({.goal = Goal::kFreeNodes, .nodes = {{Symbol("a2")}}}), "r-0 a2>a3, q-0 a2>a3");
}

TEST_F(Rebalancing, FreeingNodesKeepsZonesEvenAndReplicasOnTwoNodes) {
  AddNodes({"a1", "b1"});
  AddReplicas("web", {"a1", "b1"});
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "");
  Add(NodeBuilder("b1").Zone("a").Allocatable("cpu", "4").Shared());
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "");
}

TEST_F(Rebalancing, LeavesRoomForAPodThatIsAboutToBeScheduled) {
  AddNodes({"a1", "a2"});
  AddReplicas("p", {"a1"});
  AddReplicas("q", {"a2"}, "2");
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "p-0 a1>a2");
  Add(Replica("new", 0, "3").Shared());
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "");
}

TEST_F(Rebalancing, NoPodGoesWhereItIsWorseOffOrUnwanted) {
  AddNodes({"a1"});
  AddReplicas("p", {"a1"});
  Add(PodBuilder("bare").On("a2").Shared());
  const auto onto = [&](NodeBuilder node) {
    Add(node.Allocatable("cpu", "4").Shared());
    return Moves({Goal::kFreeNodes});
  };
  EXPECT_EQ(onto(NodeBuilder("a2")), "p-0 a1>a2");
  EXPECT_EQ(onto(NodeBuilder("a2").Allocatable("nvidia.com/gpu", "8")), "");
  EXPECT_EQ(onto(NodeBuilder("a2").Tainted("spot", TaintEffect::kPreferNoSchedule)), "");
  Edit("p-0", [](Pod& pod) { pod.tolerations = {{.any_value = true}}; });
  EXPECT_EQ(onto(NodeBuilder("a2").Cordoned()), "");
  EXPECT_EQ(onto(NodeBuilder("a2").Tainted("ToBeDeletedByClusterAutoscaler")), "");
  Edit("p-0", [](Pod& pod) {
    pod.node_preferences = {
        {10, {.labels = LabelSelector::Parse("topology.kubernetes.io/zone=a").value()}}};
  });
  EXPECT_EQ(onto(NodeBuilder("a2")), "");
}

struct Obstacle {
  std::string_view reason;
  std::function<void(Pod&)> edit;
  std::string_view yaml;
};

std::function<void(Pod&)> Annotated(std::string_view key, std::string_view value) {
  return [=](Pod& pod) { pod.annotations.Set(Symbol(key), Symbol(value)); };
}

std::vector<Obstacle> Obstacles() {
  const auto mounts = [](Pod& pod) { pod.claims = {{Symbol("data")}}; };
  return {
      {"no controller is known to replace it", [](Pod& pod) { pod.owner = {}; }},
      {"no controller is known to replace it",
       [](Pod& pod) { pod.owner.kind = Symbol("StrimziPodSet"); }},
      {"no controller is known to replace it",
       {},
       "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: other}}"},
      {"its Job would start it again from the beginning",
       [](Pod& pod) { pod.owner.kind = Symbol("Job"); }},
      {"it is one of a group", Annotated("berth.dev/group-size", "1")},
      {"it asks not to be disrupted", Annotated("karpenter.sh/do-not-disrupt", "true")},
      {"it asks not to be disrupted",
       Annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")},
      {"it asks not to be disrupted",
       Annotated("descheduler.alpha.kubernetes.io/prefer-no-eviction", "")},
      {"it asks not to be disrupted", Annotated("karpenter.sh/do-not-disrupt", "4h")},
      {"its ephemeral volume would be lost", [](Pod& pod) { pod.writes_inline_csi = true; }},
      {"its replacement would ask for more, or have other rules", {}, R"(
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: p-v1}, spec: {template: {spec: {schedulerName: berth, containers: [{name: c, resources: {requests: {cpu: 3}}}]}}}})"},
      {"its replacement would ask for more, or have other rules", {}, R"(
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: p-v1}, spec: {template: {spec: {schedulerName: berth, nodeSelector: {pool: new}, containers: [{name: c}]}}}})"},
      {"its replacement would ask for more, or have other rules", {}, R"(
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: p-v1}, spec: {template: {spec: {schedulerName: berth, containers: [{name: c}]}}}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, defaultRequest: {cpu: 2}}]}})"},
      {"its workload is in a rollout", {}, R"(
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: p-v1, ownerReferences: [{kind: Rollout, name: p, uid: r, controller: true}]}, spec: {template: {spec: {schedulerName: berth, containers: [{name: c}]}}}}
---
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: canary, ownerReferences: [{kind: Rollout, name: p, uid: r, controller: true}]}, spec: {template: {spec: {containers: [{name: c}]}}}})"},
      {"its priority is system-critical", [](Pod& pod) { pod.priority = 2'000'000'000; }},
      {"it is not ready", [](Pod& pod) { pod.unready = true; }},
      {"it mounts a hostPath", [](Pod& pod) { pod.has_host_path = true; }},
      {"its emptyDir would be lost; --delete-emptydir-data allows that",
       [](Pod& pod) { pod.has_empty_dir = true; }},
      {"the volume of its claim is not known", mounts},
      {"its volume is a hostPath", mounts, R"(
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: disk}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {hostPath: {path: /data}}})"},
      {"Berth would not schedule its replacement",
       [](Pod& pod) { pod.scheduler_name = names::kDefaultScheduler; }},
      {"its PodDisruptionBudget allows no disruption", {}, R"(
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: p}, spec: {minAvailable: 1, selector: {matchLabels: {app: p}}}})"},
      {"its template names its node", {}, R"(
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: p-v1}, spec: {template: {spec: {nodeName: a1, containers: [{name: c}]}}}})"},
      {"its workload has more or fewer pods than it asks for", {}, R"(
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: p-v1, uid: p-v1}, spec: {replicas: 2, template: {spec: {schedulerName: berth, containers: [{name: c}]}}}})"},
      {"the API server would not admit its replacement", {}, R"(
{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: p-v1}, spec: {template: {spec: {schedulerName: berth, containers: [{name: c}]}}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {pods: 1}}})"},
      {"another pod requires affinity to it", {}, R"(
apiVersion: v1
kind: Pod
metadata: {name: client}
spec:
  nodeName: a2
  containers: [{name: c}]
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: p}}})"},
      {"its workload is in a rollout", {}, R"(
apiVersion: v1
kind: Pod
metadata:
  name: next
  labels: {pod-template-hash: v2}
  ownerReferences: [{kind: ReplicaSet, name: p-v2, controller: true}]
spec: {nodeName: a2, schedulerName: berth, containers: [{name: c}]})"},
  };
}

class Staying : public Rebalancing, public testing::WithParamInterface<size_t> {};

TEST_P(Staying, APodStaysAndThePlanSaysWhy) {
  const Obstacle obstacle = Obstacles()[GetParam()];
  AddNodes({"a1", "a2"});
  AddReplicas("p", {"a1"});
  Add(PodBuilder("bare").On("a2").Shared());
  const Request request{.goal = Goal::kFreeNodes, .nodes = {{Symbol("a1")}}};
  ASSERT_EQ(Moves(request), "p-0 a1>a2");
  if (obstacle.edit) Edit("p-0", obstacle.edit);
  AddYaml(obstacle.yaml);
  EXPECT_EQ(Moves(request), "");
  ASSERT_EQ(plan_.staying.size(), 1);
  EXPECT_EQ(plan_.staying[0].reason, obstacle.reason);
}

INSTANTIATE_TEST_SUITE_P(Each, Staying, testing::Range(size_t{0}, Obstacles().size()));

TEST_F(Rebalancing, APodKeepsItsPlatformAndItsVolumesDriver) {
  AddNodes({"a1", "a2"});
  AddReplicas("p", {"a1"});
  Add(PodBuilder("bare").On("a2").Shared());
  Edit("p-0", [](Pod& pod) { pod.claims.push_back({Symbol("data")}); });
  AddYaml(R"(
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {volumeName: disk}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {csi: {driver: nfs, volumeHandle: h}}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: a1}, spec: {drivers: [{name: nfs}]}})");
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "");
  AddYaml(
      "{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: a2}, spec: {drivers: "
      "[{name: nfs}]}}");
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "p-0 a1>a2");
  Add(NodeBuilder("a2")
          .Zone("a")
          .Allocatable("cpu", "4")
          .Label("kubernetes.io/arch", "arm64")
          .Shared());
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "");
}

TEST_F(Rebalancing, ReplicasWithAControllerEachAreKeptApartByTheirRule) {
  AddNodes({"a1", "b1", "c1"});
  for (const std::string_view node : {"a1", "b1", "c1"}) {
    auto pod = std::make_shared<Pod>(Replica(node, 0).Label("cluster", "db").On(node).Build());
    pod->spread.push_back({.topology_key = names::kZone,
                           .hard = false,
                           .selector = {{{{Symbol("cluster"), Operator::kIn, {Symbol("db")}}}}}});
    Add(std::move(pod));
  }
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "");
}

TEST_F(Rebalancing, ANamespacesLabelMakesItsPodsMovableIfTheWebhookIsThere) {
  AddNodes({"a1", "a2"});
  Add(Replica("p", 0).Scheduler("default-scheduler").On("a1").Shared());
  Add(PodBuilder("bare").On("a2").Shared());
  AddYaml(
      "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {berth.dev/profile: "
      "berth}}}");
  EXPECT_EQ(Moves({Goal::kFreeNodes}), "p-0 a1>a2");
  EXPECT_EQ(Moves({.goal = Goal::kFreeNodes, .rules = {.label_works = false}}), "");
}

TEST_F(Rebalancing, MakesRoomWithTheFewestMovesThatCanBeMade) {
  AddNodes({"a1", "a2", "a3"});
  AddReplicas("p", {"a1"});
  AddReplicas("q", {"a1"});
  AddReplicas("r", {"a2"}, "2");
  Add(PodBuilder("bare").Request("cpu", "2").On("a3").Shared());
  Add(Replica("big", 0, "4").Shared());
  EXPECT_EQ(RoomFor("big-0"), "r-0 a2>a1");
  Edit("r-0", [](Pod& pod) {
    pod.node_selector = LabelSelector::Parse("kubernetes.io/hostname=a2").value();
  });
  EXPECT_EQ(RoomFor("big-0"), "q-0 a1>a2, p-0 a1>a2");
  EXPECT_FALSE(plan_.lacks_room);
  EXPECT_EQ(RoomFor("big-0", 1), "");
  EXPECT_TRUE(plan_.lacks_room);

  Add(Replica("urgent", 0, "4").Priority(10).Shared());
  EXPECT_EQ(RoomFor("big-0"), "");
  EXPECT_EQ(plan_.notes,
            std::vector<std::string>{
                "Pod default/urgent-0 waits too, has a higher priority, and would take the room."});
}

TEST_F(Rebalancing, MakesRoomForAWholeGroupInOneDomain) {
  AddNodes({"a1", "a2", "b1"});
  AddReplicas("p", {"a1"});
  AddReplicas("q", {"a2"});
  for (const int number : {0, 1}) {
    Add(PodBuilder(fmt::format("job-{}", number))
            .OwnedBy("Job", "job")
            .Scheduler("berth")
            .Request("cpu", "4")
            .Annotation("berth.dev/group-size", "2")
            .Annotation("berth.dev/group-within", names::kZone.view())
            .Shared());
  }
  EXPECT_EQ(RoomFor("job-0"), "q-0 a2>b1, p-0 a1>b1");
}

TEST(Comparing, ShowsWhatGetsWorseBesideWhatGetsBetter) {
  const auto offline = NewCluster("berth");
  for (const std::string_view zone : {"a", "b"})
    offline->Add(NodeBuilder(zone)
                     .Zone(zone)
                     .Allocatable("cpu", "8")
                     .Allocatable("nvidia.com/gpu", "4")
                     .Shared());
  for (const int number : {0, 1}) {
    offline->Add(Replica("web", number)
                     .Scheduler("default-scheduler")
                     .Request("nvidia.com/gpu", "1")
                     .On("a")
                     .Shared());
  }
  offline->Add(PodBuilder("train")
                   .Request("nvidia.com/gpu", "4")
                   .On("b")
                   .Created(absl::UnixEpoch())
                   .Shared());
  offline->Add(PodBuilder("dns", "kube-system").On("a").Shared());

  const Comparison comparison = Compare(*offline, Symbol("berth"), names::kZone);
  std::vector<std::string> rows;
  rows.reserve(comparison.rows.size());
  for (const Comparison::Row& row : comparison.rows)
    rows.push_back(fmt::format("{} {} {}", row.name, row.today, row.replayed));
  EXPECT_EQ(Join(rows, ", "),
            "pendingPods 0 1, skewedWorkloads 1 0, workloadsLostWithAZone 1 0, strandedGpus 2 6, "
            "wholeGpuNodes 0 0, nodesInUse 2 2, freeableNodes 0 0");
  EXPECT_EQ(comparison.rows[0].change, Comparison::Change::kWorse);
  EXPECT_EQ(comparison.rows[0].worse.at(0).subject, "Pod default/train");
  EXPECT_EQ(comparison.rows[2].better.at(0).today, "all 2 pods are in zone a");
  EXPECT_EQ(comparison.rows[2].change, Comparison::Change::kUnknown) << "a pod has lost its node";
  EXPECT_EQ(comparison.kept, 1);
  EXPECT_EQ(offline->cluster().FindNode("a")->pods().size(), 3);
}

// A cluster whose pods all pass the filters where they are.
std::unique_ptr<OfflineCluster> RandomCluster() {
  auto offline = NewCluster();
  ClusterState& cluster = offline->cluster();
  const int nodes = Draw(2, 9);
  for (int i = 0; i < nodes; ++i) {
    NodeBuilder(fmt::format("n{}", i))
        .Zone(std::to_string(Draw(0, 2)))
        .Allocatable("cpu", std::to_string(Draw(2, 10)))
        .AddTo(cluster);
  }
  for (int workload = Draw(1, 7); workload > 0; --workload) {
    const int rule = Draw(0, 6);
    const std::string cpu = std::to_string(Draw(1, 3));
    const int max_skew = Draw(1, 2);
    for (int number = Draw(1, 6); number > 0; --number) {
      auto pod = std::make_shared<Pod>(Replica(fmt::format("w{}", workload), number, cpu).Build());
      const LabelSelector own = LabelSelector::Exactly(pod->labels);
      if (rule == 1) pod->scheduler_name = Symbol("berth-binpack");
      if (rule == 2) pod->owner.kind = Symbol("Job");
      if (rule == 3)
        pod->annotations.Set(names::kSpread,
                             Symbol("topology.kubernetes.io/zone,kubernetes.io/hostname"));
      if (rule == 4 || rule == 5)
        pod->spread = {{.topology_key = names::kZone,
                        .max_skew = max_skew,
                        .hard = rule == 4,
                        .selector = own}};
      if (rule == 6)
        pod->pod_affinity = {{.anti = true,
                              .topology_key = names::kHostname,
                              .selector = own,
                              .namespaces = {pod->key.ns}}};
      const NodeInfo* node = cluster.nodes()[Draw(0, nodes - 1)];
      const Decision decision =
          Schedule(pod, offline->profiles().For(*pod), cluster, {.nodes = NodeSpan(&node, 1)});
      if (!decision.node.empty()) Commit(decision, cluster, CommitAs::kBound);
    }
  }
  return offline;
}

// As a controller and a scheduler would, each replacement under a new name.
void Carry(const MovePlan& plan, OfflineCluster& offline, int& names) {
  ClusterState& cluster = offline.cluster();
  std::map<Symbol, PodPtr> replacements;
  for (const Move& move : plan.moves) {
    const PodPtr pod = replacements.try_emplace(move.pod->uid, move.pod).first->second;
    Require(pod->node_name == move.from && pod->owner.kind == "ReplicaSet", "the pod may move");
    cluster.Remove(Kind::kPod, pod->key);
    const std::shared_ptr<Pod> again = UnboundCopyOf(*pod);
    again->uid = again->key.name = Symbol(fmt::format("{:x}", StableHash(std::to_string(++names))));
    const NodeInfo* node = cluster.FindNode(move.to.view());
    const Decision decision =
        Schedule(again, offline.profiles().For(*again), cluster, {.nodes = NodeSpan(&node, 1)});
    Require(!decision.node.empty(), "each step passes the filters, in order");
    replacements[move.pod->uid] = Commit(decision, cluster, CommitAs::kBound);
  }
  for (const Symbol& node : plan.freed_nodes)
    Require(cluster.FindNode(node.view())->pods().empty(), "a freed node is empty");
}

// Which workloads are on which nodes.
std::multiset<std::pair<Symbol, Symbol>> LayoutOf(const ClusterView& cluster) {
  std::multiset<std::pair<Symbol, Symbol>> layout;
  cluster.ForEach<Pod>([&](const Pod& pod) { layout.emplace(pod.owner.name, pod.node_name); });
  return layout;
}

TEST(RebalancingProperty, ASecondRunMovesNothing) {
  CheckProperty([] {
    const auto offline = RandomCluster();
    int names = 0;
    for (int run = 0; run < 3; ++run) {
      const Request request{Draw(0, 1) == 0 ? Goal::kSpread : Goal::kFreeNodes};
      const auto before = LayoutOf(offline->cluster());
      const MovePlan plan = PlanMoves(*offline, request);
      Require(LayoutOf(offline->cluster()) == before, "planning leaves no trace");
      Carry(plan, *offline, names);
      Require(PlanMoves(*offline, request).moves.empty(), "the second run moves nothing");
    }
  });
}

TEST(RebalancingProperty, NoSequenceOfRunsLoops) {
  CheckProperty([] {
    const auto offline = RandomCluster();
    int names = 0;
    std::set seen = {LayoutOf(offline->cluster())};
    for (int run = 0; run < 16; ++run) {
      const MovePlan plan =
          PlanMoves(*offline, {.goal = Draw(0, 1) == 0 ? Goal::kSpread : Goal::kFreeNodes,
                               .max_moves = static_cast<size_t>(Draw(1, 12))});
      Carry(plan, *offline, names);
      Require(plan.moves.empty() || seen.insert(LayoutOf(offline->cluster())).second,
              "no layout comes twice");
    }
  });
}

TEST(RebalancingProperty, RoomThatIsMadeIsThereAndStays) {
  CheckProperty([] {
    const auto offline = RandomCluster();
    const PodPtr pod = Replica("big", 0, std::to_string(Draw(4, 10))).Shared();
    offline->Add(pod);
    const MovePlan plan = PlanMoves(*offline, {.goal = Goal::kRoomFor, .pod = pod});
    if (plan.lacks_room) {
      Require(plan.moves.empty(), "nothing moves in vain");
      return;
    }
    int names = 0;
    Carry(plan, *offline, names);
    for (const Goal goal : {Goal::kFreeNodes, Goal::kSpread}) {
      Require(!Schedule(pod, offline->profiles().For(*pod), offline->cluster()).node.empty(),
              "the pod fits");
      Require(PlanMoves(*offline, {.goal = Goal::kRoomFor, .pod = pod}).moves.empty(),
              "the second run moves nothing");
      Carry(PlanMoves(*offline, {goal}), *offline, names);
    }
  });
}

TEST(RebalancingProperty, TheChangeInUnevennessIsThatFromScratch) {
  CheckProperty([] {
    const auto offline = RandomCluster();
    const ClusterView& cluster = offline->cluster();
    const Spreads spreads(cluster, nullptr);
    const auto unevenness = [](const Distribution& level) {
      int64_t sum = 0;
      for (const auto& [a, with_a] : level.histogram()) {
        for (const auto& [b, with_b] : level.histogram())
          sum += with_a * with_b * std::max<int64_t>(a - b - level.rule().max_skew, 0);
      }
      return sum;
    };
    for (const auto& [id, workload] : spreads.all()) {
      Distribution level = workload.levels[0];
      const NodeInfo& from = *cluster.FindPlacement(workload.pods[0])->node;
      const NodeInfo& to = *cluster.nodes()[Draw(0, static_cast<int>(cluster.nodes().size()) - 1)];
      const int64_t expected = unevenness(level) + level.ChangeOf(from, to);
      level.Add(from, -1);
      level.Add(to, 1);
      Require(level.rule().at_most_half || unevenness(level) == expected, "they agree");
    }
  });
}

}  // namespace
}  // namespace berth::rebalance
