#include <set>

#include "engine/config_file.h"
#include "engine/offline/capacity.h"
#include "engine/offline/diagnosis.h"
#include "engine/offline/simulation.h"
#include "engine/random_fixture.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "tests/support/property.h"

namespace berth {
namespace {

// With no tracker, and so nothing remembered.
std::unique_ptr<ClusterState> FromScratch(const ClusterView& cluster) {
  auto fresh = std::make_unique<ClusterState>();
  for (const Kind kind : {Kind::kNode, Kind::kPod}) {
    for (const auto& [key, object] : cluster.objects(kind)) fresh->Apply(object);
  }
  return fresh;
}

std::string Printed(const Diagnosis& diagnosis) {
  std::string text;
  for (const NodeReport& node : diagnosis.nodes) {
    text += node.name.str();
    for (const Reason& reason : node.reasons) text += reason.message;
    for (const auto& [plugin, score] : node.scores) text += fmt::format(" {}={}", plugin, score);
  }
  return text;
}

TEST(CachesTest, TrackersAgreeWithAFreshClusterAfterEveryEvent) {
  const Profiles profiles = *Profiles::Make(*DefaultConfig());
  CheckProperty([&] {
    ClusterState cluster;
    const std::vector<Pod> probes = {AnyPod("one"), AnyPod("two"), AnyPodWithRules("three")};
    for (int i = 0; i < 30; ++i) {
      AnyEvent(cluster);
      for (const Pod& pod : probes) {
        Require(Printed(*Diagnose(pod, profiles.For(pod), cluster)) ==
                    Printed(*Diagnose(pod, profiles.For(pod), *FromScratch(cluster))),
                "the verdicts and scores are the same");
      }
    }
  });
}

void PlaceAndCompare(Pod wanted, const Profiles& profiles, ClusterState& cluster,
                     EquivalenceCache& cache) {
  auto pod = std::make_shared<Pod>(std::move(wanted));
  const Diagnosis whole = *Diagnose(*pod, profiles.For(*pod), *FromScratch(cluster));
  const NodeInfo* chosen =
      cluster.FindNode(Schedule(pod, profiles.For(*pod), cluster, {.cache = &cache}).node.view());
  Require((chosen != nullptr) == (whole.feasible > 0), "a node is chosen if one passes");
  if (chosen == nullptr) return;
  Require(chosen->name() == whole.nodes.front().name, "it is the best");
  pod->node_name = chosen->name();
  cluster.Apply(std::move(pod));
}

TEST(CachesTest, TheEquivalenceCacheChoosesAsWholeCyclesOnAFreshClusterDo) {
  const Profiles profiles = *Profiles::Make(*DefaultConfig());
  CheckProperty([&] {
    ClusterState cluster;
    for (int i = 0; i < 15; ++i) AnyEvent(cluster);
    EquivalenceCache cache(/*max_results=*/200);
    for (int i = 0; i < 40; ++i) {
      PlaceAndCompare(AnyPod(fmt::format("new{}", i)), profiles, cluster, cache);
      if (Draw(0, 2) > 0) continue;
      AnyEvent(cluster);
      cache.ForgetClasses();
    }
  });
}

TEST(CachesTest, SoItDoesInLongRunsOfPodsThatAreAlike) {
  const Profiles profiles = *Profiles::Make(*DefaultConfig());
  CheckProperty([&] {
    ClusterState cluster;
    for (int i = 0; i < 15; ++i) AnyEvent(cluster);
    AddAnyNodes(Draw(0, 20), cluster);
    EquivalenceCache cache(/*max_results=*/200);
    for (int run = 0; run < 3; ++run) {
      Pod pod = AnyPodWithRules("new");
      pod.request = PodBuilder("small").Request("cpu", "300m").Build().request;
      for (int i = 0; i < 25; ++i) {
        pod.key.name = pod.uid = Symbol(fmt::format("new{}-{}", run, i));
        // As a StatefulSet's.
        if (run == 1) pod.labels.Set(Symbol("pod-name"), pod.key.name);
        PlaceAndCompare(pod, profiles, cluster, cache);
      }
    }
  });
}

// All that `berth serve` answers or records.
std::string Served(const PodPtr& pod, const Profile& profile, ClusterState& cluster,
                   ScheduleOptions options) {
  options.record = true;
  ScheduleTrace trace;
  const Decision decision = Schedule(pod, profile, cluster, options, &trace);
  std::set<std::string> lines;
  for (const auto& [node, by, verdict] : trace.filtered.refused)
    lines.insert(
        fmt::format("{} {} {} {}", node->name(), by->name, verdict.reason, verdict.resolvable));
  for (const NodeInfo* node : trace.filtered.passed) lines.insert(node->name().str());
  for (const PluginWork& work : trace.cycle.work())
    lines.insert(fmt::format("{} refused {}", work.plugin, work.refused));
  return fmt::format("{} {} {}", decision.node, decision.record ? decision.record->ToJson() : "",
                     fmt::join(lines, "\n"));
}

TEST(CachesTest, AFilterWithTheEquivalenceCacheAnswersAsOneWithout) {
  const Profiles profiles = *Profiles::Make(*DefaultConfig());
  CheckProperty([&] {
    ClusterState cluster;
    AddAnyNodes(Draw(0, 6), cluster);
    EquivalenceCache cache(/*max_results=*/200);
    const std::vector<Pod> probes = {AnyPod("one"), AnyPodWithRules("two"),
                                     AnyPodWithRules("three")};
    for (int i = 0; i < 30; ++i) {
      for (int events = Draw(0, 1) * Draw(1, 12); events > 0; --events) AnyEvent(cluster);
      const PodPtr pod = std::make_shared<Pod>(probes[Draw(0, 2)]);
      std::vector<const NodeInfo*> offered(cluster.nodes().rbegin(), cluster.nodes().rend());
      std::erase_if(offered, [](const NodeInfo*) { return Draw(0, 4) == 0; });
      const Profile& profile = profiles.For(*pod);
      Require(Served(pod, profile, cluster, {.nodes = NodeSpan(offered), .cache = &cache}) ==
                  Served(pod, profile, cluster, {.nodes = NodeSpan(offered)}),
              "the choice, the record, the reasons and their counts are the same");
    }
  });
}

TEST(CachesTest, TheCountsOfLargeWorkloadsAreKeptCurrent) {
  const Profiles profiles = *Profiles::Make(*DefaultConfig());
  CheckProperty([&] {
    constexpr int kNodes = 110;  // The counts of fewer are not kept.
    ClusterState cluster;
    AddAnyNodes(kNodes, cluster);
    const Pod probe = AnyPodWithRules("probe");
    for (int i = 0; i < kNodes; ++i) {
      auto peer = std::make_shared<Pod>(probe);
      peer->key.name = peer->uid = peer->node_name = Symbol(fmt::format("more{}", i));
      cluster.Apply(std::move(peer));
    }
    for (int i = 0; i < 12; ++i) {
      AnyEvent(cluster);
      if (i % 3 == 0) cluster.Remove(Kind::kPod, {probe.key.ns, Symbol(fmt::format("more{}", i))});
      Require(Printed(*Diagnose(probe, profiles.For(probe), cluster)) ==
                  Printed(*Diagnose(probe, profiles.For(probe), *FromScratch(cluster))),
              "the verdicts and scores are the same");
    }
  });
}

TEST(CachesTest, ACountThatSkipsScoringIsThatOfPlacingEachReplicaByItsScores) {
  CheckProperty([] {
    OfflineCluster offline(*Profiles::Make(*DefaultConfig()), absl::UnixEpoch());
    for (int i = 0; i < 25; ++i) AnyEvent(offline.cluster());
    // More than are tried at a time.
    AddAnyNodes(20, offline.cluster());
    for (int i = 0; i < 4; ++i) {
      const Pod pod = AnyPod("new");
      Require(CountCapacity(offline, pod, {.skip_scoring = true})->replicas ==
                  CountCapacity(offline, pod)->replicas,
              "the counts are the same");
    }
  });
}

}  // namespace
}  // namespace berth
