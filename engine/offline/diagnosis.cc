#include "engine/offline/diagnosis.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "engine/cycle.h"
#include "engine/nominated_pods.h"
#include "engine/offline/admission.h"
#include "engine/plan.h"

namespace berth {
namespace {

std::vector<Reason> ReasonsFrom(std::vector<Cycle::FailedCheck> failures) {
  std::vector<Reason> reasons;
  reasons.reserve(failures.size());
  for (auto& [by, resolvable, finding] : failures) {
    reasons.push_back({by->name, std::move(finding.cause), std::move(finding.message), by->origin,
                       resolvable, finding.gap});
  }
  return reasons;
}

// The nodes that refuse the pod once their nominees are counted.
absl::flat_hash_map<const NodeInfo*, std::vector<Reason>> HeldForNominees(const Pod& pod,
                                                                          const Profile& profile,
                                                                          ClusterState& cluster) {
  const NominatedPods nominees(pod, cluster);
  absl::flat_hash_map<const NodeInfo*, std::vector<Reason>> held;
  for (const auto& [node, pods] : nominees.by_node()) {
    WhatIf what_if(cluster);
    for (const PodPtr& nominee : pods) what_if.AddPod(nominee, node->name());
    Cycle cycle = Cycle::Prepare(profile, {pod, cluster});
    auto failures = cycle.Explain({&node, 1});
    for (Reason& reason : ReasonsFrom(std::move(failures[0]))) {
      reason.message +=
          fmt::format(", counting {}, which is nominated there", pods.front()->key.ToString());
      held[node].push_back(std::move(reason));
    }
  }
  return held;
}

double GapOf(const NodeReport& node) {
  double gap = 0;
  for (const Reason& reason : node.reasons) gap += reason.gap;
  return gap;
}

void AddGroups(std::vector<NodeReport> refused, const Symbol& target, Diagnosis& diagnosis) {
  std::map<std::string, std::vector<NodeReport>> by_causes;
  for (NodeReport& node : refused) {
    std::string causes = node.name == target ? "" : "\n";
    for (const Reason& reason : node.reasons) (causes += reason.cause) += '\n';
    by_causes[causes].push_back(std::move(node));
  }
  std::vector<std::vector<NodeReport>> groups;
  for (auto& [causes, group] : by_causes) {
    std::ranges::sort(
        group, {}, [](const NodeReport& node) { return std::pair(GapOf(node), node.name.view()); });
    groups.push_back(std::move(group));
  }
  std::ranges::sort(groups, {}, [&](const std::vector<NodeReport>& group) {
    const NodeReport& nearest = group.front();
    // A node that is only full, or is refused only for a typo, is probably the one that was meant.
    const auto unresolvable = std::ranges::count_if(
        nearest.reasons, [](const Reason& r) { return !r.resolvable && r.gap >= 0.5; });
    return std::tuple(nearest.name != target, unresolvable, nearest.reasons.size(),
                      -static_cast<int64_t>(group.size() * nearest.stands_for),
                      nearest.name.view());
  });
  for (std::vector<NodeReport>& group : groups) {
    diagnosis.groups.push_back({diagnosis.nodes.size(), group.size()});
    std::ranges::move(group, std::back_inserter(diagnosis.nodes));
  }
}

// Fails if a plugin fails to score, after which that plugin refuses every node.
absl::StatusOr<Diagnosis> DiagnoseIn(Cycle& cycle, const Pod& pod, const NodeSample* only,
                                     const auto& held, const std::optional<Reason>& of_group) {
  const NodeSpan nodes = only != nullptr ? NodeSpan(only->nodes) : cycle.cluster().nodes();
  auto failures = cycle.Explain(nodes);

  Diagnosis diagnosis;
  std::vector<const NodeInfo*> passed;
  std::vector<NodeReport> refused;
  for (size_t i = 0; i < nodes.size(); ++i) {
    NodeReport report{nodes[i]->name(), nodes[i]->labels()[names::kZone],
                      ReasonsFrom(std::move(failures[i]))};
    if (only != nullptr) report.stands_for = only->sizes[i];
    if (report.feasible() && held.contains(nodes[i])) report.reasons = held.at(nodes[i]);
    if (report.feasible() && of_group) report.reasons = {*of_group};
    if (report.feasible()) passed.push_back(nodes[i]);
    (report.feasible() ? diagnosis.nodes : refused).push_back(std::move(report));
  }
  BERTH_RETURN_IF_ERROR(
      cycle.Score(passed, [&](const ProfilePlugin& plugin, std::span<const int64_t> scores) {
        for (size_t i = 0; i < scores.size(); ++i) {
          diagnosis.nodes[i].scores.emplace_back(plugin.name, scores[i] * plugin.weight);
          diagnosis.nodes[i].total += scores[i] * plugin.weight;
        }
      }));
  std::ranges::sort(diagnosis.nodes, {}, [](const NodeReport& node) {
    return std::pair(-node.total, node.name.view());
  });
  diagnosis.feasible = passed.size();
  AddGroups(std::move(refused), pod.TargetNode(), diagnosis);
  if (passed.empty() && only == nullptr) diagnosis.notes = cycle.Notes();
  return diagnosis;
}

}  // namespace

std::vector<Diagnosis::Cause> Diagnosis::Causes() const {
  std::vector<Cause> causes;
  absl::flat_hash_map<std::string_view, size_t> positions;
  for (const Group& group : groups) {
    absl::flat_hash_set<std::string_view> counted;
    for (const Reason& reason : nodes[group.first].reasons) {
      const auto [position, added] = positions.try_emplace(reason.cause, causes.size());
      if (added) causes.push_back({reason});
      Cause& cause = causes[position->second];
      if (!counted.insert(reason.cause).second) continue;
      cause.nodes += group.size;
      if (reason.gap < cause.reason.gap) cause.reason = reason;
    }
  }
  return causes;
}

SchedulingUnit UnitToExplain(const PodPtr& pod, const Profile& profile,
                             const ClusterState& cluster) {
  SchedulingUnit unit = SchedulingUnit::Of(pod, profile, cluster);
  for (SchedulingUnit::Member& member : unit.members) {
    if (!member.pod->unadmitted || member.pod == pod) continue;
    auto admitted = std::make_shared<Pod>(*member.pod);
    Admit(*admitted, cluster);
    member.pod = std::move(admitted);
  }
  return unit;
}

absl::StatusOr<Diagnosis> Diagnose(const Pod& pod, const Profile& profile, ClusterState& cluster,
                                   const NodeSample* only) {
  const SchedulingUnit unit = UnitToExplain(std::make_shared<Pod>(pod), profile, cluster);
  WhatIf what_if(cluster);
  std::optional<Reason> of_group;
  bool lacks_nodes = false;
  if (unit.is_group()) {
    const Plan plan = PlanUnit(unit, profile, cluster);
    for (const Decision& decision : plan.decisions) {
      if (decision.pod->uid != pod.uid) Commit(decision, what_if);
    }
    if (!plan.ok()) {
      Finding why = WhyUnplaced(unit, plan);
      of_group = {Symbol("GroupLocality"),
                  std::move(why.cause),
                  std::move(why.message),
                  Origin::kBerth,
                  true,
                  0.5};
      lacks_nodes = !PlanUnit(unit, profile.StockFilters(), cluster, {.score = false}).ok();
    }
  }
  const auto held = HeldForNominees(pod, profile, cluster);
  Cycle cycle = Cycle::Prepare(
      profile, {.pod = pod, .cluster = cluster, .whole_group = unit.is_group() && !of_group});
  absl::StatusOr<Diagnosis> diagnosis = DiagnoseIn(cycle, pod, only, held, of_group);
  // The second time, the plugin that failed is among the reasons.
  if (!diagnosis.ok()) diagnosis = DiagnoseIn(cycle, pod, only, held, of_group);
  if (diagnosis.ok()) diagnosis->group_lacks_nodes = lacks_nodes;
  return diagnosis;
}

size_t CountFeasible(const Profile& profile, const Pod& pod, ClusterState& cluster,
                     std::span<const PlacedPod> evicted) {
  const auto held = HeldForNominees(pod, profile, cluster);
  Cycle cycle = Cycle::Prepare(profile, {pod, cluster, evicted});
  const Cycle::Filtered filtered = cycle.Filter(cluster.nodes());
  return std::ranges::count_if(filtered.passed,
                               [&](const NodeInfo* node) { return !held.contains(node); });
}

}  // namespace berth
