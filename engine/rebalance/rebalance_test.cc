#include "engine/rebalance/rebalance.h"

#include <gtest/gtest.h>

#include <set>

#include "base/text.h"
#include "engine/rebalance/compare.h"
#include "engine/rebalance/rebalance_fixture.h"
#include "engine/replacement.h"
#include "tests/support/objects.h"

namespace berth::rebalance {
namespace {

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

}  // namespace
}  // namespace berth::rebalance
