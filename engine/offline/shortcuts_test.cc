// Each way to skip work gives what doing the work gives.
#include "engine/config_file.h"
#include "engine/offline/alike.h"
#include "engine/offline/diagnosis.h"
#include "engine/offline/independence.h"
#include "engine/offline/simulation.h"
#include "engine/random_fixture.h"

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
    return AreScheduledAlike(with(key, "0"), with(key, "1"), Shipped(), cluster);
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
