#include "engine/rebalance/compare.h"

#include <algorithm>

#include "engine/config_file.h"
#include "engine/namespace_label.h"
#include "engine/rebalance/movable.h"
#include "engine/replacement.h"

namespace berth::rebalance {
namespace {

bool WouldSwitch(const Pod& pod, const OfflineCluster& offline) {
  const Workload* controller = ControllerOf(pod, offline.cluster());
  if (controller != nullptr && controller->pod_template &&
      !controller->pod_template->node_name.empty())
    return false;
  return offline.profiles().IsBerths(pod.scheduler_name) ||
         FollowsNamespaceLabel(*UnboundCopyOf(pod));
}

// A pod with a volume has the fewest nodes to choose from, so it comes first. The rest come as
// their workloads did.
void SortForReplay(std::vector<PodPtr>& pods) {
  absl::flat_hash_map<ObjectKey, absl::Time> oldest;
  for (const PodPtr& pod : pods) {
    absl::Time& time =
        oldest.try_emplace({pod->key.ns, pod->owner.name}, pod->created).first->second;
    time = std::min(time, pod->created);
  }
  std::vector<std::pair<absl::Time, PodPtr>> dated;
  dated.reserve(pods.size());
  for (const PodPtr& pod : pods)
    dated.emplace_back(
        pod->owner.empty() ? pod->created : oldest.at({pod->key.ns, pod->owner.name}), pod);
  std::ranges::sort(dated, {}, [](const auto& entry) {
    const Pod& pod = *entry.second;
    return std::pair(pod.claims.empty(),
                     std::tie(entry.first, pod.key.ns, pod.owner.name, pod.key.name));
  });
  for (size_t i = 0; i < pods.size(); ++i) pods[i] = dated[i].second;
}

// Those that run have the first claim to the room, whatever the priority of those that wait.
void Replay(std::vector<PodPtr> pods, const Symbol& profile, Simulation& simulation) {
  SortForReplay(pods);
  WhatIf& what_if = simulation.what_if();
  for (const NodeInfo* node : simulation.cluster().nodes()) {
    if (node->node().annotations.Has(names::kGpusInUse)) {
      what_if.Edit<Node>({.name = node->name()},
                         [](Node& edited) { edited.annotations.Set(names::kGpusInUse, {}); });
    }
  }
  std::vector<PodPtr> waiting;
  for (const PodPtr& pod : pods) {
    const std::shared_ptr<Pod> again = UnboundCopyOf(*pod);
    again->scheduler_name = profile;
    Recreate(*pod, again, what_if);
    pod->node_name.empty() ? waiting.push_back(again) : simulation.Enqueue(again);
  }
  simulation.Run(Simulation::Preempting::kNo);
  for (const PodPtr& pod : waiting) simulation.Enqueue(pod);
  simulation.Run(Simulation::Preempting::kNo);
}

Comparison::Use UseOf(const NodeInfo& node) {
  Comparison::Use use{node.requested()};
  for (const PodPtr& pod : node.pods()) {
    if (OccupiesNode(*pod)) ++use.pods[WorkloadId::Of(*pod).ToString()];
  }
  return use;
}

Comparison::Row RowOf(const Measure& today, const Measure& replayed) {
  Comparison::Row row{today.name, today.title, today.value, replayed.value};
  if (today.value != replayed.value) {
    row.change = (replayed.value > today.value) == today.more_is_better
                     ? Comparison::Change::kBetter
                     : Comparison::Change::kWorse;
  }
  for (const auto& [subject, figures] : today.items) {
    const auto still = replayed.items.find(subject);
    if (still == replayed.items.end()) {
      row.better.push_back({subject, figures, ""});
    } else {
      row.remaining.push_back({subject, figures, still->second});
    }
  }
  for (const auto& [subject, figures] : replayed.items) {
    if (!today.items.contains(subject)) row.worse.push_back({subject, "", figures});
  }
  return row;
}

}  // namespace

Comparison Compare(OfflineCluster& offline, const Symbol& profile, const Symbol& group_domain,
                   const Progress& progress) {
  ClusterState& cluster = offline.cluster();
  Comparison comparison{profile};
  Measurer measurer(offline, group_domain);
  const std::vector<Measure> today = measurer.Run();
  for (const NodeInfo* node : cluster.nodes()) {
    comparison.nodes.push_back(
        {node->name(), node->labels()[names::kZone], node->allocatable(), UseOf(*node)});
  }
  std::ranges::sort(comparison.nodes, {}, &Comparison::NodeUse::name);

  std::vector<PodPtr> pods;
  cluster.ForEach<Pod>([&](const Pod& pod) {
    if (pod.finished || !OccupiesNode(pod)) return;
    if (WouldSwitch(pod, offline)) {
      pods.push_back(cluster.Get<Pod>(pod.key));
    } else {
      ++comparison.kept;
    }
  });
  comparison.replayed = std::ssize(pods);
  std::vector<Measure> by_default;
  {
    const Profiles stock =
        Profiles::Make(DefaultConfig().value(), {}, names::kDefaultScheduler.view()).value();
    Simulation simulation(stock, cluster, Quotas(cluster), progress);
    Replay(pods, profile, simulation);
    by_default = measurer.Run();
  }
  Simulation simulation(offline.profiles(), cluster, Quotas(cluster), progress);
  Replay(std::move(pods), profile, simulation);

  const std::vector<Measure> replayed = measurer.Run();
  comparison.lost = std::max<int64_t>(replayed[0].value - today[0].value, 0);
  for (size_t i = 0; i < today.size(); ++i) {
    if (!today[i].applies && !replayed[i].applies) continue;
    Comparison::Row& row = comparison.rows.emplace_back(RowOf(today[i], replayed[i]));
    row.by_default = by_default[i].value;
    if (comparison.lost > 0 && row.change == Comparison::Change::kBetter)
      row.change = Comparison::Change::kUnknown;
  }
  for (Comparison::NodeUse& node : comparison.nodes)
    node.replayed = UseOf(*cluster.FindNode(node.name.view()));
  return comparison;
}

}  // namespace berth::rebalance
