#include "kube/model/cluster_state.h"

#include <map>
#include <set>
#include <thread>

#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "tests/support/property.h"

namespace berth {
namespace {

template <int Id>
struct PodCounter final : Tracker {
  explicit PodCounter(const ClusterView& /*cluster*/) {}
  void PodPlaced(const Pod& /*pod*/, const NodeInfo& /*node*/) override { ++pods; }
  void PodRemoved(const Pod& /*pod*/, const NodeInfo& /*node*/) override { --pods; }
  int64_t pods = 0;
};

int64_t CpuOn(const ClusterState& cluster, std::string_view node) {
  return cluster.FindNode(node)->requested().cpu;
}

TEST(ClusterStateTest, AFinishedPodHoldsNothing) {
  ClusterState cluster;
  PodBuilder pod = PodBuilder("job").Request("cpu", "1").On("n");
  pod.AddTo(cluster);
  NodeBuilder("n").AddTo(cluster);
  EXPECT_EQ(CpuOn(cluster, "n"), 1000);
  pod.Finished().AddTo(cluster);
  EXPECT_EQ(cluster.FindNode("n")->requested(), Resources());
}

TEST(ClusterStateTest, ABookingOutlastsUpdatesAndGivesWayToTheBinding) {
  ClusterState cluster;
  for (const char* node : {"a", "b"}) NodeBuilder(node).AddTo(cluster);
  PodBuilder pod = PodBuilder("web").Request("cpu", "1");
  pod.AddTo(cluster);
  cluster.AddPod(pod.Shared(), Symbol("a"));
  pod.Label("touched", "yes").AddTo(cluster);
  EXPECT_EQ(CpuOn(cluster, "a"), 1000);
  pod.On("b").AddTo(cluster);
  EXPECT_EQ(CpuOn(cluster, "a"), 0);
  EXPECT_EQ(CpuOn(cluster, "b"), 1000);
}

TEST(ClusterStateTest, TotalsRecoverFromOverflow) {
  ClusterState cluster;
  NodeBuilder("n").Running(PodBuilder("small").Request("cpu", "1").Build()).AddTo(cluster);
  const PodPtr huge = PodBuilder("huge").Request("cpu", "8Ei").Shared();
  cluster.AddPod(huge, Symbol("n"));
  EXPECT_EQ(CpuOn(cluster, "n"), kMaxAmount);
  cluster.RemovePod(huge->uid);
  EXPECT_EQ(CpuOn(cluster, "n"), 1000);
}

TEST(ClusterStateTest, ATrackerMayMakeAnotherWhileItIsTold) {
  struct Maker final : Tracker {
    explicit Maker(const ClusterView& state) : cluster(&state) {}
    void PodPlaced(const Pod& /*pod*/, const NodeInfo& /*node*/) override {
      cluster->Track<PodCounter<1>>();
    }
    const ClusterView* cluster;
  };
  ClusterState cluster;
  cluster.Track<Maker>();
  cluster.Track<PodCounter<0>>();
  PodBuilder("web").On("n").AddTo(cluster);
  EXPECT_EQ(cluster.Track<PodCounter<0>>().pods, 1);
  EXPECT_EQ(cluster.Track<PodCounter<1>>().pods, 1);
}

// Applies random events to a cluster and to plain containers.
struct Recount {
  void Step() {
    const std::string node = fmt::format("n{}", Draw(0, 3));
    const std::string name = fmt::format("p{}", Draw(0, 7));
    const int amount = Draw(1, 9);
    PodBuilder pod = PodBuilder(name).Request("example.com/x", std::to_string(amount));
    const int event = Draw(0, 5);
    if (event == 0) {
      NodeBuilder(node).AddTo(cluster);
      nodes.insert(node);
    } else if (event == 1) {
      cluster.Remove(Kind::kNode, {.name = Symbol(node)});
      nodes.erase(node);
    } else if (event == 2) {
      cluster.Remove(Kind::kPod, pod.Build().key);
      pods.erase(name);
    } else if (event == 3) {
      pod.On(node).Finished().AddTo(cluster);
      pods.erase(name);
    } else {
      pod.Uid(fmt::format("{}-{}", name, Draw(0, 1))).On(node).AddTo(cluster);
      pods[name] = {node, amount};
    }
  }

  void Check() const {
    Require(cluster.nodes().size() == nodes.size(), "the nodes");
    Require(cluster.node_slots() <= 4, "indices are used again");
    Require(cluster.Track<PodCounter<0>>().pods == std::ssize(pods), "a tracker's count");
    for (const NodeInfo* node : cluster.nodes()) {
      int64_t sum = 0;
      for (const auto& [name, held] : pods) sum += node->name() == held.first ? held.second : 0;
      Require(node->requested()[Symbol("example.com/x")] == sum, "a node's total");
      Require(node->scored_requested().cpu == 100 * node->requested().pods, "its scored total");
    }
  }

  ClusterState cluster;
  std::set<std::string> nodes;
  std::map<std::string, std::pair<std::string, int>> pods;
};

TEST(ClusterStateTest, TotalsMatchARecountAfterAnyEvents) {
  CheckProperty([] {
    Recount recount;
    for (int steps = Draw(0, 60); steps > 0; --steps) {
      recount.Step();
      recount.Check();
    }
  });
}

TEST(SymbolTest, ChurnInALivingClusterLeavesNoStringsBehind) {
  ClusterState cluster;
  const size_t before = Symbol::LiveCount();
  for (int i = 0; i < 100; ++i) {
    const std::string name = fmt::format("churn-{}", i);
    const PodPtr pod = PodBuilder(name).Request("example.com/" + name, "1").On(name).Shared();
    NodeBuilder(name).Label(name, name).AddTo(cluster);
    cluster.Apply(pod);
    cluster.Remove(Kind::kNode, {.name = pod->node_name});
    cluster.Remove(Kind::kPod, pod->key);
  }
  EXPECT_EQ(Symbol::LiveCount(), before);
  EXPECT_EQ(cluster.node_slots(), 1);
}

TEST(SymbolTest, ThreadsMayMakeAndDropTheSameText) {
  const size_t before = Symbol::LiveCount();
  const auto churn = [] {
    for (int i = 0; i < 20'000; ++i) ASSERT_EQ(Symbol("contended"), Symbol("contended"));
  };
  {
    const std::jthread other(churn);
    churn();
  }
  EXPECT_EQ(Symbol::LiveCount(), before);
}

}  // namespace
}  // namespace berth
