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

TEST(CachesTest, TheEquivalenceCacheChoosesAsWholeCyclesOnAFreshClusterDo) {
  const Profiles profiles = *Profiles::Make(*DefaultConfig());
  CheckProperty([&] {
    ClusterState cluster;
    for (int i = 0; i < 15; ++i) AnyEvent(cluster);
    EquivalenceCache cache(cluster);
    for (int i = 0; i < 40; ++i) {
      auto pod = std::make_shared<Pod>(AnyPod(fmt::format("new{}", i)));
      const Diagnosis whole = *Diagnose(*pod, profiles.For(*pod), *FromScratch(cluster));
      const NodeInfo* chosen = cluster.FindNode(
          Schedule(pod, profiles.For(*pod), cluster, {.cache = &cache}).node.view());
      Require((chosen != nullptr) == (whole.feasible > 0), "a node is chosen if one passes");
      if (chosen == nullptr) continue;
      Require(chosen->name() == whole.nodes.front().name, "it is the best");
      pod->node_name = chosen->name();
      cluster.Apply(std::move(pod));
      cache.PodPlacedOn(*chosen);
    }
  });
}

TEST(CachesTest, ACountThatSkipsScoringIsThatOfPlacingEachReplicaByItsScores) {
  CheckProperty([] {
    OfflineCluster offline(*Profiles::Make(*DefaultConfig()), absl::UnixEpoch());
    for (int i = 0; i < 25; ++i) AnyEvent(offline.cluster());
    // More than are tried at a time.
    for (int i = 0; i < 20; ++i) {
      auto node = std::make_shared<Node>(*AnyNode());
      node->key.name = Symbol(fmt::format("more{}", i));
      node->labels.Set(names::kHostname, node->key.name);
      offline.cluster().Apply(std::move(node));
    }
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
