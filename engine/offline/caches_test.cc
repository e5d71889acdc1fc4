#include "engine/config_file.h"
#include "engine/offline/capacity.h"
#include "engine/offline/diagnosis.h"
#include "engine/offline/simulation.h"
#include "plugins/testing/builders.h"
#include "plugins/testing/matchers.h"
#include "tests/support/property.h"

namespace berth {
namespace {

constexpr std::string_view kGpu = "nvidia.com/gpu";

std::string OneOf(std::initializer_list<const char*> choices) {
  return choices.begin()[Draw(0, static_cast<int>(choices.size()) - 1)];
}

NodePtr AnyNode() {
  NodeBuilder builder(fmt::format("n{}", Draw(0, 7)));
  builder.Allocatable("cpu", OneOf({"2", "4", "16"}))
      .Allocatable("memory", "16Gi")
      .Allocatable(kGpu, OneOf({"0", "0", "4"}));
  if (Draw(0, 5) > 0) builder.Zone(OneOf({"a", "b", "c"}));
  if (Draw(0, 3) == 0)
    builder.Tainted("special",
                    Draw(0, 1) == 0 ? TaintEffect::kNoSchedule : TaintEffect::kPreferNoSchedule);
  if (Draw(0, 9) == 0) builder.Cordoned();
  auto node = std::make_shared<Node>(*builder.Shared());
  if (Draw(0, 1) == 0) node->images = {{Symbol("web:1"), int64_t{900} << 20}};
  return node;
}

// Few enough kinds that they come again.
Pod AnyPod(std::string_view name) {
  const std::string app = OneOf({"x", "y"});
  PodBuilder builder(name);
  builder.Scheduler(OneOf({"berth", "berth", "berth-binpack", "berth-gpu", "default-scheduler"}))
      .Request("cpu", OneOf({"1", "3"}))
      .Label("app", app)
      .OfDeployment(app);
  const int rule = Draw(0, 11);
  if (rule == 0) builder.Tolerate("special");
  if (rule == 1) builder.Select(names::kZone.view(), "a");
  if (rule == 2) builder.Request(kGpu, "1");
  if (rule == 3) builder.Annotation(names::kSpread.view(), names::kZone.str() + "=1");
  Pod pod = builder.Build();
  pod.images = {Symbol("web:1")};
  const LabelSelector peers{{{Symbol("app"), Operator::kIn, {Symbol(app)}}}};
  if (rule == 4) pod.host_ports = {{.port = 80}};
  if (rule == 5 || rule == 6) {
    SpreadConstraint& constraint = pod.spread.emplace_back();
    std::tie(constraint.topology_key, constraint.selector, constraint.hard) =
        std::tuple(names::kZone, peers, rule == 5);
  }
  if (rule == 7 || rule == 8) {
    PodAffinityTerm& term = pod.pod_affinity.emplace_back();
    std::tie(term.topology_key, term.selector, term.anti) =
        std::tuple(names::kHostname, peers, rule == 7);
    term.weight = rule == 7 ? 0 : 10;
    term.namespaces = {pod.key.ns};
  }
  return pod;
}

void AnyEvent(ClusterState& cluster) {
  const int event = Draw(0, 9);
  const std::string name = fmt::format("p{}", Draw(0, 11));
  if (event < 4) {
    cluster.Apply(AnyNode());
  } else if (event == 4) {
    cluster.Remove(Kind::kNode, AnyNode()->key);
  } else if (event == 5) {
    cluster.Remove(Kind::kPod, {Symbol("default"), Symbol(name)});
  } else {
    auto pod = std::make_shared<Pod>(AnyPod(name));
    pod->node_name = AnyNode()->name();
    pod->deleting = Draw(0, 7) == 0;
    cluster.Apply(std::move(pod));
  }
}

// With no tracker, and so nothing remembered.
std::unique_ptr<ClusterState> FromScratch(const ClusterState& cluster) {
  auto fresh = std::make_unique<ClusterState>();
  for (const Kind kind : {Kind::kNode, Kind::kPod}) {
    for (const auto& [key, object] : cluster.objects(kind)) fresh->Apply(object);
  }
  return fresh;
}

std::string Told(const Diagnosis& diagnosis) {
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
        Require(Told(*Diagnose(pod, profiles.For(pod), cluster)) ==
                    Told(*Diagnose(pod, profiles.For(pod), *FromScratch(cluster))),
                "the verdicts and scores are the same");
      }
    }
  });
}

TEST(CachesTest, ShortlistsChooseAsWholeCyclesOnAFreshClusterDo) {
  const Profiles profiles = *Profiles::Make(*DefaultConfig());
  CheckProperty([&] {
    ClusterState cluster;
    for (int i = 0; i < 15; ++i) AnyEvent(cluster);
    Shortlists shortlists(cluster);
    for (int i = 0; i < 40; ++i) {
      auto pod = std::make_shared<Pod>(AnyPod(fmt::format("new{}", i)));
      const Diagnosis whole = *Diagnose(*pod, profiles.For(*pod), *FromScratch(cluster));
      const NodeInfo* chosen = shortlists.Choose(profiles.For(*pod), *pod);
      Require((chosen != nullptr) == (whole.feasible > 0), "a node is chosen if one passes");
      if (chosen == nullptr) continue;
      Require(chosen->name() == whole.nodes.front().name, "it is the best");
      pod->node_name = chosen->name();
      cluster.Apply(std::move(pod));
      shortlists.PodPlacedOn(*chosen);
    }
  });
}

TEST(CachesTest, AHastyCountIsThatOfPlacingEachReplicaByItsScores) {
  CheckProperty([] {
    World world(*Profiles::Make(*DefaultConfig()), absl::UnixEpoch());
    for (int i = 0; i < 25; ++i) AnyEvent(world.cluster());
    // More than are tried at a time.
    for (int i = 0; i < 20; ++i) {
      auto node = std::make_shared<Node>(*AnyNode());
      node->key.name = Symbol(fmt::format("more{}", i));
      node->labels.Set(names::kHostname, node->key.name);
      world.cluster().Apply(std::move(node));
    }
    for (int i = 0; i < 4; ++i) {
      const Pod pod = AnyPod("new");
      Require(CountCapacity(world, pod, {.hasty = true})->replicas ==
                  CountCapacity(world, pod)->replicas,
              "the counts are the same");
    }
  });
}

}  // namespace
}  // namespace berth
