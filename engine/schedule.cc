#include "engine/schedule.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "engine/preemption.h"

namespace berth {
namespace {

using NodeList = std::vector<const NodeInfo*>;

template <typename ScoreAt>
const NodeInfo* Highest(NodeSpan nodes, ScoreAt score_at) {
  const NodeInfo* best = nullptr;
  int64_t highest = -1;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const int64_t score = score_at(i);
    if (score < highest || (score == highest && nodes[i]->name() >= best->name())) continue;
    best = nodes[i];
    highest = score;
  }
  return best;
}

NodeList FirstBatchThatFits(Cycle& cycle, NodeSpan all, size_t& position) {
  NodeList nodes;
  for (size_t seen = 0, size = 8; seen < all.size(); size *= 2) {
    const NodeSpan batch = all.subspan(position, std::min(size, all.size() - position));
    nodes.assign(batch.begin(), batch.end());
    cycle.FilterInPlace(nodes);
    if (!nodes.empty()) break;
    seen += batch.size();
    position = (position + batch.size()) % all.size();
  }
  return nodes;
}

void DropAvoided(std::span<const Symbol> avoid, NodeList& nodes) {
  const auto avoided = [&](const NodeInfo* node) {
    return std::ranges::find(avoid, node->name()) != avoid.end();
  };
  if (!avoid.empty() && !std::ranges::all_of(nodes, avoided)) std::erase_if(nodes, avoided);
}

// The one node that can pass for a pod like a DaemonSet's, or none if it does not exist. Unset for
// any other pod.
std::optional<NodeList> NodesNamedBy(const Cycle& cycle) {
  const Pod& pod = cycle.pod();
  const auto checks_it = [](const ProfilePlugin& plugin) {
    return plugin.filters && plugin.name == "NodeAffinity";
  };
  if (!pod.node_name.empty() || !pod.required_node_affinity ||
      pod.required_node_affinity->terms.size() != 1)
    return std::nullopt;
  const Symbol name = pod.TargetNode();
  if (name.empty() || std::ranges::none_of(cycle.profile().plugins, checks_it)) return std::nullopt;
  const NodeInfo* node = cycle.cluster().FindNode(name.view());
  return node != nullptr ? NodeList{node} : NodeList();
}

absl::StatusOr<const NodeInfo*> SelectAndRecord(Cycle& cycle, NodeSpan nodes,
                                                const LocalResults* cached,
                                                DecisionRecord& record) {
  if (cached != nullptr) return ScoreTable::ChooseAndRecord(cycle, nodes, *cached, record);
  BERTH_ASSIGN_OR_RETURN(const ScoreTable table, ScoreTable::Of(cycle, nodes));
  const NodeInfo* best = Highest(nodes, [&](size_t i) { return table.totals()[i]; });
  table.Summarize(
      std::ranges::find(nodes, best) - nodes.begin(),
      [&](size_t i) -> const Symbol& { return nodes[i]->name(); }, record);
  return best;
}

// Null if no node passes. It is an error if a plugin fails to score.
absl::StatusOr<const NodeInfo*> FindNode(Cycle& cycle, NodeSpan candidates,
                                         const ScheduleOptions& options, ScheduleTrace* trace,
                                         DecisionRecord& record) {
  LocalResults* cached = nullptr;
  NodeList nodes;
  if (const auto named = trace == nullptr && !options.nodes ? NodesNamedBy(cycle) : std::nullopt) {
    nodes = *named;
    cycle.FilterInPlace(nodes);
  } else if (options.cache != nullptr && trace == nullptr) {
    BERTH_ASSIGN_OR_RETURN(cached, options.cache->Lookup(cycle));
    if (NodeClasses* classes = options.cache->ClassesFor(cycle, *cached))
      return classes->Best(cycle);
    const NodeSpan passing = cached->Passing(cycle.cluster());
    nodes.assign(passing.begin(), passing.end());
    cycle.FilterInPlace(nodes, Cycle::Part::kCrossNode);
  } else if (options.first_fit_from != nullptr) {
    nodes = FirstBatchThatFits(cycle, candidates, *options.first_fit_from);
  } else if (trace != nullptr) {
    if (options.cache != nullptr && cycle.HasOnlyStockLocalStages()) {
      BERTH_ASSIGN_OR_RETURN(cached, options.cache->Lookup(cycle));
    }
    trace->filtered = cached != nullptr ? cycle.FilterAfter(cached->Filter(candidates))
                                        : cycle.Filter(candidates);
    nodes = trace->filtered.passed;
  } else {
    nodes.assign(candidates.begin(), candidates.end());
    cycle.FilterInPlace(nodes);
  }
  if (nodes.empty()) return nullptr;
  record.candidates = static_cast<int32_t>(candidates.size());
  record.feasible = static_cast<int32_t>(nodes.size());
  DropAvoided(options.avoid, nodes);
  if (options.pick) return options.pick(nodes);
  if (options.record && nodes.size() > 1) return SelectAndRecord(cycle, nodes, cached, record);
  if (options.tie_seed == 0) return SelectNode(cycle, nodes, cached);
  BERTH_ASSIGN_OR_RETURN(const std::vector<int64_t> scores, cycle.Score(nodes));
  return Highest(nodes, [&](size_t i) {
    const uint64_t tie_break = StableHash(nodes[i]->name().view()) * (options.tie_seed | 1) >> 40;
    return scores[i] << 24 | static_cast<int64_t>(tie_break);
  });
}

dra::PodDevicesPtr DevicesAfterEvicting(const Decision& decision, const Profile& profile,
                                        ClusterState& cluster) {
  WhatIf what_if(cluster);
  for (const PodPtr& victim : decision.victims) what_if.Evict(victim->uid);
  return Cycle::Prepare(profile, {*decision.pod, cluster, what_if.evicted()})
      .Allocate(*cluster.FindNode(decision.node.view()));
}

}  // namespace

absl::StatusOr<const NodeInfo*> SelectNode(Cycle& cycle, NodeSpan nodes,
                                           const LocalResults* cached) {
  if (nodes.size() == 1) return nodes.front();
  BERTH_ASSIGN_OR_RETURN(
      const std::vector<int64_t> scores,
      cycle.Score(nodes, cached != nullptr ? Cycle::Part::kCrossNode : Cycle::Part::kAll));
  if (cached == nullptr) return Highest(nodes, [&](size_t i) { return scores[i]; });
  size_t best = 0;
  int64_t highest = -1;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const int64_t key = cached->SortKey(*nodes[i], scores[i]);
    if (key > highest) std::tie(highest, best) = std::pair(key, i);
  }
  return nodes[best];
}

Decision Schedule(const PodPtr& pod, const Profile& profile, ClusterState& cluster,
                  const ScheduleOptions& options, ScheduleTrace* trace) {
  Cycle untraced;
  Cycle& cycle = trace != nullptr ? trace->cycle : untraced;
  cycle = Cycle::Prepare(profile,
                         {.pod = *pod,
                          .cluster = cluster,
                          .evicted = options.evicted,
                          .whole_group = options.whole_group},
                         options.remote_results);
  const NodeSpan candidates = options.nodes ? *options.nodes : cluster.nodes();

  DecisionRecord record;
  const absl::StatusOr<const NodeInfo*> node = FindNode(cycle, candidates, options, trace, record);
  if (!node.ok()) {
    if (options.cache != nullptr) options.cache->ForgetClasses();
    // The plugin that failed now refuses every node, which gives the caller a reason to report.
    if (trace != nullptr) trace->filtered = cycle.Filter(candidates);
  }
  const NodeInfo* chosen = node.value_or(nullptr);
  Decision decision{pod, chosen != nullptr ? chosen->name() : Symbol(), cycle.annotations()};
  if (chosen != nullptr) decision.devices = cycle.Allocate(*chosen);
  if (chosen != nullptr && options.record) {
    record.profile = profile.scheduler_name;
    if (record.nodes.empty()) record.nodes = {chosen->name()};
    decision.record = std::make_shared<const DecisionRecord>(std::move(record));
  }
  if (chosen != nullptr || !options.budgets_for_preemption) return decision;

  if (auto preemption = FindPreemption(pod, profile, options.budgets_for_preemption(), cluster)) {
    decision.node = preemption->node;
    decision.victims = std::move(preemption->victims);
    if (dra::MayUseDevices(*pod, cluster))
      decision.devices = DevicesAfterEvicting(decision, profile, cluster);
  }
  return decision;
}

PodPtr Commit(const Decision& decision, ClusterWriter& cluster, CommitAs as) {
  for (const PodPtr& victim : decision.victims) cluster.RemovePod(victim->uid);
  if (as == CommitAs::kAssumed && decision.devices == decision.pod->devices) {
    cluster.AddPod(decision.pod, decision.node);
    return decision.pod;
  }
  auto placed = std::make_shared<Pod>(*decision.pod);
  placed->devices = decision.devices;
  if (as == CommitAs::kAssumed) {
    cluster.AddPod(placed, decision.node);
    return placed;
  }
  placed->node_name = decision.node;
  placed->unready = false;
  cluster.Apply(placed);
  return placed;
}

}  // namespace berth
