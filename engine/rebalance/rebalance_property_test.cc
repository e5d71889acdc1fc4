#include <gtest/gtest.h>

#include <set>

#include "base/text.h"
#include "engine/rebalance/compare.h"
#include "engine/rebalance/rebalance.h"
#include "engine/rebalance/rebalance_fixture.h"
#include "engine/replacement.h"
#include "tests/support/property.h"

namespace berth::rebalance {
namespace {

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
