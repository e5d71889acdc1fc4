#include "kube/model/what_if.h"

#include <algorithm>
#include <functional>
#include <set>

#include "engine/config_file.h"
#include "engine/cycle_what_if.h"
#include "engine/random_fixture.h"
#include "engine/schedule.h"
#include "kube/model/capacity_ledger.h"
#include "kube/model/pod_volumes.h"
#include "plugins/testing/matchers.h"

namespace berth {
namespace {

using Change = std::function<void(ClusterWriter&)>;

ObjectKey AnyClaimKey() { return {Symbol("default"), Symbol(fmt::format("c{}", Draw(0, 2)))}; }

// Groups and volumes are what trackers keep a history of.
PodPtr AnyStatefulPod(std::string_view name, bool in_group, bool mounts) {
  Pod pod = AnyPod(name);
  pod.scheduler_name = Symbol("berth");
  if (in_group) {
    pod.annotations.Set(Symbol("berth.dev/group-size"), Symbol(OneOf({"2", "3"})));
    pod.annotations.Set(Symbol("berth.dev/group-within"), names::kZone);
  }
  if (mounts) pod.claims.push_back({AnyClaimKey().name});
  return std::make_shared<Pod>(pod);
}

ObjectPtr AnyStorage() {
  const Symbol volume_name(fmt::format("v{}", Draw(0, 2)));
  const int kind = Draw(0, 3);
  if (kind == 0) {
    auto volume = std::make_shared<Volume>();
    std::tie(volume->key.name, volume->storage_class) = std::tuple(volume_name, Symbol("s"));
    std::tie(volume->bytes, volume->available) = std::tuple(Draw(1, 3), true);
    if (Draw(0, 2) == 0) volume->claim = AnyClaimKey();
    return volume;
  }
  if (kind == 1) {
    auto capacity = std::make_shared<StorageCapacity>();
    std::tie(capacity->key.name, capacity->storage_class) = std::tuple(Symbol("all"), Symbol("s"));
    capacity->topology.emplace();
    capacity->free_bytes = Draw(2, 9);
    return capacity;
  }
  auto claim = std::make_shared<Claim>();
  std::tie(claim->key, claim->bytes) = std::tuple(AnyClaimKey(), Draw(1, 3));
  claim->storage_class = Symbol("s");
  if (Draw(0, 2) == 0) claim->selected_node = AnyNode()->name();
  if (Draw(0, 2) == 0) claim->volume = volume_name;
  return claim;
}

Change AnyChange() {
  const PodPtr pod =
      AnyStatefulPod(fmt::format("p{}", Draw(0, 7)), Draw(0, 1) == 0, Draw(0, 1) == 0);
  auto node = std::make_shared<Node>(*AnyNode());
  if (!node->images.empty()) node->images[0].second += int64_t{Draw(0, 1)} << 29;
  node->labels.Set(names::kZone, Symbol(OneOf({"a", "b"})));
  auto bound = std::make_shared<Pod>(*pod);
  bound->node_name = node->name();
  const std::vector<Change> changes = {
      [=](ClusterWriter& to) { to.Apply(node); },
      [=](ClusterWriter& to) { to.Apply(node); },
      [=](ClusterWriter& to) { to.Remove(Kind::kNode, node->key); },
      [=](ClusterWriter& to) { to.Apply(bound); },
      [=](ClusterWriter& to) { to.Apply(bound); },
      [=](ClusterWriter& to) { to.Apply(pod); },
      [=](ClusterWriter& to) { to.Remove(Kind::kPod, pod->key); },
      [=](ClusterWriter& to) { to.AddPod(pod, node->name()); },
      [=](ClusterWriter& to) { to.RemovePod(pod->uid); },
      [object = AnyStorage()](ClusterWriter& to) { to.Apply(object); },
      [object = AnyStorage()](ClusterWriter& to) { to.Apply(object); },
      [object = AnyStorage()](ClusterWriter& to) { to.Remove(object->kind, object->key); }};
  return changes[Draw(0, static_cast<int>(changes.size()) - 1)];
}

// The objects, the order of the nodes and their pods, and all that the plugins say of the probes.
std::string Observed(const ClusterState& cluster, const Profile& profile,
                     std::span<const PodPtr> probes) {
  std::set<std::string> unordered;
  for (size_t kind = 0; kind < static_cast<size_t>(Kind::kCount); ++kind) {
    for (const auto& [key, object] : cluster.objects(static_cast<Kind>(kind)))
      unordered.insert(fmt::to_string(fmt::ptr(object.get())));
  }
  for (const auto& [claim, use] : cluster.Track<VolumeAssumptions>().by_claim())
    unordered.insert(fmt::format("{} {} {} {}", claim.name, use.node, use.volume, use.pods.size()));
  for (const auto& [capacity, bytes] : cluster.Track<CapacityLedger>().Unreflected())
    unordered.insert(fmt::format("consumed {}", bytes));
  std::string text = fmt::to_string(fmt::join(unordered, " "));
  for (const NodeInfo* node : cluster.nodes()) {
    text += fmt::format("\n{} {} {}", node->name(), node->index(), node->requested().cpu);
    for (const PodPtr& pod : node->pods()) text += fmt::format(" {}", fmt::ptr(pod.get()));
  }
  for (const PodPtr& probe : probes) {
    Cycle cycle = Cycle::Prepare(profile, {*probe, cluster});
    for (const std::vector<Cycle::FailedCheck>& checks : cycle.Explain(cluster.nodes())) {
      for (const Cycle::FailedCheck& check : checks) text += "\n" + check.finding.message;
    }
    text += fmt::to_string(fmt::join(*cycle.Score(cycle.Filter(cluster.nodes()).passed), " "));
  }
  return text;
}

void SupposeAnything(ClusterState& cluster, const std::function<void()>& ask, int depth) {
  WhatIf what_if(cluster);
  for (int changes = Draw(1, 5); changes > 0; --changes) {
    AnyChange()(what_if);
    if (depth > 0 && Draw(0, 4) == 0) SupposeAnything(cluster, ask, depth - 1);
  }
  if (Draw(0, 1) == 0) ask();
}

// Two clusters get the same real changes, and one of them gets what-ifs too.
TEST(WhatIfTest, LeavesNoTrace) {
  const Config config = *DefaultConfig();
  const Profile& profile = *config.Find(Symbol("berth"));
  auto storage_class = std::make_shared<StorageClass>();
  storage_class->key.name = storage_class->provisioner = Symbol("s");
  storage_class->waits_for_consumer = true;
  auto driver = std::make_shared<CsiDriver>();
  driver->key.name = Symbol("s");
  driver->publishes_capacity = true;

  CheckProperty([&] {
    ClusterState questioned;
    ClusterState untouched;
    const auto really = [&](const Change& change, absl::Time now) {
      for (ClusterState* cluster : {&questioned, &untouched}) {
        cluster->SetTime(now);
        change(*cluster);
      }
    };
    absl::Time now = absl::FromUnixSeconds(1000);
    really([&](ClusterWriter& to) { to.Apply(storage_class); }, now);
    really([&](ClusterWriter& to) { to.Apply(driver); }, now);
    const std::vector<PodPtr> probes = {AnyStatefulPod("member", true, false),
                                        AnyStatefulPod("mounter", false, true)};
    // The first what-if thus finds a cluster with no trackers.
    for (int i = 0; i < 20; ++i) really(AnyChange(), now);
    for (int step = 0; step < 12; ++step) {
      SupposeAnything(questioned, [&] { Observed(questioned, profile, probes); }, 2);
      const std::string seen = Observed(questioned, profile, probes);
      const std::string expected = Observed(untouched, profile, probes);
      Require(seen == expected,
              fmt::format("no trace in step {}:\n{}\n---\n{}", step, seen, expected).c_str());
      now += absl::Seconds(Draw(0, 2) * Draw(0, 70));
      for (int i = 0; i < 2; ++i) really(AnyChange(), now);
    }
  });
}

std::string Verdicts(Cycle& cycle, const ClusterView& cluster) {
  std::string text;
  for (const auto& [node, by, verdict] : cycle.Filter(cluster.nodes()).refused)
    text +=
        fmt::format("{} {} {} {}\n", node->name(), by->name, verdict.reason, verdict.resolvable);
  return text;
}

PodPtr AnyNominee(std::string_view name, const NodeInfo& node) {
  auto nominee = std::make_shared<Pod>(AnyPod(name));
  nominee->nominated_node = node.name();
  nominee->scheduled_at = absl::UnixEpoch();
  return nominee;
}

void MovePodsAndCompare(Cycle& cycle, ClusterState& cluster) {
  CycleWhatIf what_if(cycle, cluster);
  for (int step = 0; step < 8; ++step) {
    const NodeInfo& node = *cluster.nodes()[Draw(0, static_cast<int>(cluster.nodes().size()) - 1)];
    const int action = Draw(0, 3);
    if (action == 0) {
      what_if.AddPod(AnyNominee(fmt::format("nominee{}", step), node), node);
    } else if (action == 1 && !cycle.evicted().empty()) {
      const PlacedPod victim = cycle.evicted().front();
      what_if.AddPod(victim.pod, *victim.node);
    } else if (!node.pods().empty()) {
      what_if.RemovePod(node.pods().front()->uid);
    }
    Cycle fresh = Cycle::Prepare(cycle.profile(), {cycle.pod(), cluster, cycle.evicted()});
    Require(Verdicts(cycle, cluster) == Verdicts(fresh, cluster), "it filters as a new cycle does");
  }
}

TEST(CycleWhatIfTest, AnUpdatedCycleFiltersAsANewOneDoes) {
  const Config config = *DefaultConfig();
  CheckProperty([&] {
    ClusterState cluster;
    for (int i = 0; i < 30; ++i) AnyEvent(cluster);
    cluster.Apply(AnyNode());
    for (int i = 0; i < 4; ++i) {
      Pod pod = AnyPod("probe");
      if (i == 0) {
        pod.spread.push_back({.topology_key = Symbol(
                                  OneOf({"kubernetes.io/hostname", "topology.kubernetes.io/zone"})),
                              .min_domains = Draw(1, 4),
                              .selector = LabelSelector::Exactly(pod.labels)});
      }
      Cycle cycle = Cycle::Prepare(config.profiles.front(), {pod, cluster});
      const std::string before = Verdicts(cycle, cluster);
      MovePodsAndCompare(cycle, cluster);
      Require(Verdicts(cycle, cluster) == before, "the cycle is restored");
    }
  });
}

class CountsPrepares final : public Plugin {
 public:
  CountsPrepares(int& count, bool has_hooks) : count_(count), has_hooks_(has_hooks) {}

  absl::StatusOr<Stages> Prepare(const CycleInput& /*input*/) const override {
    ++count_;
    return has_hooks_ ? WithoutPodState({}) : Stages{};
  }

 private:
  int& count_;
  bool has_hooks_;
};

TEST(CycleWhatIfTest, AVictimCostsANewPrepareOnlyOfAPluginWithoutTheHooks) {
  int with_hooks = 0;
  int without = 0;
  const Profile profile{.plugins = {{.plugin = std::make_shared<CountsPrepares>(with_hooks, true)},
                                    {.plugin = std::make_shared<CountsPrepares>(without, false)}}};
  ClusterState cluster;
  NodeBuilder("n").Running(PodBuilder("victim").Build()).AddTo(cluster);
  const Pod pod = PodBuilder("p").Build();
  Cycle cycle = Cycle::Prepare(profile, {pod, cluster});
  CycleWhatIf what_if(cycle, cluster);
  what_if.RemovePod(Symbol("default/victim"));
  EXPECT_EQ(cycle.Filter(cluster.nodes()).passed.size(), 1);
  EXPECT_EQ(with_hooks, 1);
  EXPECT_EQ(without, 2);
}

}  // namespace
}  // namespace berth
