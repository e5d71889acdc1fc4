// Each way to skip work gives what doing the work gives.
#include "engine/alike.h"
#include "engine/config_file.h"
#include "engine/offline/capacity.h"
#include "engine/offline/diagnosis.h"
#include "engine/offline/independence.h"
#include "engine/offline/simulation.h"
#include "engine/random_fixture.h"
#include "tests/support/objects.h"

namespace berth {
namespace {

const Profiles& Shipped() {
  static const Profiles& profiles = *new Profiles(*Profiles::Make(*DefaultConfig()));
  return profiles;
}

std::vector<PodPtr> SomePods(int count) {
  std::vector<PodPtr> pods;
  pods.reserve(count);
  for (int i = 0; i < count; ++i)
    pods.push_back(std::make_shared<Pod>(AnyPodWithRules(fmt::format("new{}", i))));
  return pods;
}

void EnqueueAll(std::span<const PodPtr> pods, Simulation& simulation) {
  for (const PodPtr& pod : pods) {
    simulation.what_if().Apply(pod);
    simulation.Enqueue(pod);
  }
}

TEST(ShortcutsTest, NoPodThatASimulationLeavesPendingFits) {
  CheckProperty([] {
    ClusterState cluster;
    AddAnyNodes(Draw(2, 12), cluster);
    Simulation simulation(Shipped(), cluster, Quotas(cluster));
    EnqueueAll(SomePods(30), simulation);
    simulation.Run(Simulation::Preempting::kNo);
    for (const Simulation::Unscheduled& left : simulation.unscheduled())
      Require(Diagnose(*left.pod, Shipped().For(*left.pod), cluster)->feasible == 0,
              "no node passes");
  });
}

TEST(ShortcutsTest, APodThatAGroupsHoldRefusedIsTriedAgainOnceTheHoldHasEnded) {
  const auto member = [](std::string_view name, std::string_view cpu) {
    return PodBuilder(name)
        .Scheduler("berth")
        .Request("cpu", cpu)
        .Label("berth.dev/group", "train")
        .Annotation("berth.dev/group-size", "2")
        .Annotation("berth.dev/group-within", names::kZone.view());
  };
  ClusterState cluster;
  NodeBuilder("a").Zone("a").Allocatable("cpu", "8").AddTo(cluster);
  NodeBuilder("b").Zone("b").Allocatable("cpu", "64").AddTo(cluster);
  cluster.Apply(member("train-0", "4").On("a").Shared());
  const std::vector<PodPtr> pods = {PodBuilder("api")
                                        .Scheduler("berth")
                                        .Request("cpu", "3")
                                        .Select(names::kZone.view(), "a")
                                        .Shared(),
                                    member("train-1", "1").Shared()};
  ASSERT_EQ(Diagnose(*pods[0], Shipped().For(*pods[0]), cluster)->feasible, 0);
  Simulation simulation(Shipped(), cluster, Quotas(cluster));
  EnqueueAll(pods, simulation);
  simulation.Run();
  EXPECT_EQ(simulation.Placed().size(), 2);
}

TEST(ShortcutsTest, TheLimitsOfASampleOfNodesAreThoseOfAll) {
  int sampled = 0;
  CheckProperty([&] {
    OfflineCluster offline(Shipped(), absl::UnixEpoch());
    for (int i = 0; i < 20; ++i) {
      NodeBuilder(fmt::format("n{}", i))
          .Zone(OneOf({"east", "west"}))
          .Allocatable("cpu", fmt::format("{}m", Draw(5, 40) * 100))
          .Allocatable("memory", fmt::format("{}Gi", Draw(1, 12)))
          .AddTo(offline.cluster());
    }
    PodBuilder pod = PodBuilder("web").Request("cpu", "1").Request("memory", "3Gi");
    if (Draw(0, 1) == 0) pod.Select(names::kZone.view(), "east");
    const auto limits = [&](const CapacityOptions& options) {
      std::string text;
      const Capacity capacity = CountCapacity(offline, pod.Build(), options).value();
      for (const Reason& reason : capacity.limiting_reasons) text += reason.message;
      return text;
    };
    const std::string of_sample = limits({.skip_scoring = true, .sample_limits = true});
    sampled += of_sample.empty() ? 0 : 1;
    Require(of_sample.empty() || of_sample == limits({}),
            "the reasons and their figures are the same");
  });
  EXPECT_GT(sampled, 50);
}

TEST(ShortcutsTest, ASpreadOfOnlySomeOfAStatefulSetsPodsLimitsOnlyThose) {
  OfflineCluster offline(Shipped(), absl::UnixEpoch());
  NodeBuilder("a").Zone("a").Allocatable("cpu", "1").AddTo(offline.cluster());
  NodeBuilder("b").Zone("b").Allocatable("cpu", "8").AddTo(offline.cluster());
  const WorkloadPtr db = ParseObject<StatefulSet>(R"(
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  template:
    spec:
      containers: [{name: db, resources: {requests: {cpu: 1}}}]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {apps.kubernetes.io/pod-index: "0"}})");
  EXPECT_EQ(CountCapacity(offline, db, {.skip_scoring = true})->replicas, 9);
}

TEST(ShortcutsTest, PodsThatFitInAnyOrderFitOnWhicheverNodesPass) {
  int ample = 0;
  CheckProperty([&] {
    ClusterState cluster;
    AddAnyNodes(Draw(4, 10), cluster);
    for (int trial = 0; trial < 10; ++trial) {
      const std::vector<PodPtr> pods = SomePods(Draw(2, 4));
      if (!FitInAnyOrder(pods, Shipped(), cluster)) continue;
      ++ample;
      Simulation simulation(Shipped(), cluster, Quotas(cluster));
      simulation.PickWith(
          [](NodeSpan nodes) { return nodes[Draw(0, static_cast<int>(nodes.size()) - 1)]; });
      EnqueueAll(pods, simulation);
      simulation.Run(Simulation::Preempting::kNo);
      Require(simulation.unscheduled().empty(), "all are placed");
    }
  });
  EXPECT_GT(ample, 10);
}

TEST(ShortcutsTest, PodsAreAlikeUnlessARuleReadsALabelInWhichTheyDiffer) {
  ClusterState cluster;
  const auto with = [](std::string_view key, std::string_view value) {
    return PodBuilder("db").Label(key, value).Build();
  };
  const auto alike = [&](std::string_view key) {
    return AreScheduledAlike(with(key, "0"), with(key, "1"), Shipped().For(with(key, "0")),
                             cluster);
  };
  EXPECT_TRUE(alike("index"));
  EXPECT_FALSE(alike(names::kPodTemplateHash.view()));

  auto picky = std::make_shared<Pod>(PodBuilder("picky").Build());
  picky->pod_affinity.emplace_back().selector = {{{Symbol("index"), Operator::kIn, {Symbol("0")}}}};
  cluster.Apply(picky);
  EXPECT_FALSE(alike("index"));
  cluster.Remove(Kind::kPod, picky->key);
  EXPECT_TRUE(alike("index"));
}

}  // namespace
}  // namespace berth
