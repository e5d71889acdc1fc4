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
    const std::vector<Pod> probes = {AnyPod("one"), AnyPod("two"), AnyPod("three")};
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
  cache.PodPlacedOn(*chosen);
}

TEST(CachesTest, TheEquivalenceCacheChoosesAsWholeCyclesOnAFreshClusterDo) {
  const Profiles profiles = *Profiles::Make(*DefaultConfig());
  CheckProperty([&] {
    ClusterState cluster;
    for (int i = 0; i < 15; ++i) AnyEvent(cluster);
    EquivalenceCache cache(cluster);
    for (int i = 0; i < 40; ++i)
      PlaceAndCompare(AnyPod(fmt::format("new{}", i)), profiles, cluster, cache);
  });
}

TEST(CachesTest, SoItDoesInLongRunsOfPodsThatAreAlike) {
  const Profiles profiles = *Profiles::Make(*DefaultConfig());
  CheckProperty([&] {
    ClusterState cluster;
    for (int i = 0; i < 15; ++i) AnyEvent(cluster);
    AddAnyNodes(Draw(0, 20), cluster);
    EquivalenceCache cache(cluster);
    for (int run = 0; run < 3; ++run) {
      Pod pod = AnyPodWithRules("new");
      pod.request = PodBuilder("small").Request("cpu", "300m").Build().request;
      for (int i = 0; i < 25; ++i) {
        pod.key.name = pod.uid = Symbol(fmt::format("new{}-{}", run, i));
        PlaceAndCompare(pod, profiles, cluster, cache);
      }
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
