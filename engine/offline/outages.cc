#include "engine/offline/outages.h"

#include <algorithm>

#include "base/text.h"
#include "engine/unreadable.h"
#include "kube/model/pod_volumes.h"

namespace berth {
namespace {

std::vector<PodPtr> PodsInNameOrder(const NodeInfo& node) {
  std::vector<PodPtr> pods(node.pods().begin(), node.pods().end());
  std::ranges::sort(pods, {}, &Pod::key);
  return pods;
}

// Why the eviction API would go on refusing, if it would.
std::optional<std::string> EvictionRefusal(const Pod& pod, const Budgets& budgets) {
  const std::vector<const DisruptionBudget*> covering = budgets.Covering(pod);
  const bool pending = pod.unready && !pod.started;
  if (covering.empty() || pending) return std::nullopt;
  for (const DisruptionBudget* budget : covering) {
    if (budget->unreadable.empty()) continue;
    return fmt::format("not judged: Berth cannot read PodDisruptionBudget {}: {}", budget->key.name,
                       budget->unreadable);
  }
  if (covering.size() > 1) {
    return fmt::format(
        "two PodDisruptionBudgets cover it, {} and {}, and the API server then evicts nothing",
        covering[0]->key.name, covering[1]->key.name);
  }
  const DisruptionBudget& budget = *covering.front();
  if (budgets.Allowed(budget) > 0) return std::nullopt;
  if (pod.unready && (budget.always_evicts_unready || budgets.Allowed(budget) == 0))
    return std::nullopt;
  return fmt::format("PodDisruptionBudget {} allows no more disruptions", budget.key.name);
}

std::string WhyUnschedulable(const Pod& pod, const Symbol& drained, const ClusterView& cluster) {
  if (std::optional<std::string> why = WhyNotJudged(pod, cluster)) return *std::move(why);
  for (const auto& [claim, volume] : cluster.Track<VolumeAssumptions>().Resolve(pod).bound) {
    const auto reaches = [v = volume, &drained](const NodeInfo* n) {
      return n->name() != drained && v->AffinityAllows(n->node());
    };
    if (std::ranges::none_of(cluster.nodes(), reaches)) {
      return fmt::format("its claim {} is a local volume of this node, so it would stay Pending",
                         claim->key.name);
    }
  }
  return "it fits on no other node, so it would stay Pending";
}

}  // namespace

absl::StatusOr<std::vector<Symbol>> SelectNodes(std::string_view selector,
                                                const ClusterView& cluster) {
  const std::vector<std::string_view> parts = Split(selector, ",");
  std::vector<Symbol> selected;
  if (std::ranges::all_of(
          parts, [&](std::string_view name) { return cluster.FindNode(name) != nullptr; })) {
    selected = {parts.begin(), parts.end()};
  } else {
    BERTH_ASSIGN_OR_RETURN(const LabelSelector labels, LabelSelector::Parse(selector));
    for (const NodeInfo* node : cluster.nodes()) {
      if (labels.Matches(node->labels())) selected.push_back(node->name());
    }
  }
  if (selected.empty()) return Invalid("no node has the labels or the name {}", Quoted(selector));
  std::ranges::sort(selected);
  selected.erase(std::ranges::unique(selected).begin(), selected.end());
  return selected;
}

std::vector<ObjectKey> LoseNodes(std::span<const Symbol> nodes, Simulation& simulation) {
  const ClusterView& cluster = simulation.cluster();
  std::vector<ObjectKey> bare;
  for (const Symbol& name : nodes) {
    for (const PodPtr& pod : PodsInNameOrder(*cluster.FindNode(name.view()))) {
      if (pod->BelongsToNode() || pod->deleting) {
        simulation.Delete(pod);
        continue;
      }
      if (pod->owner.empty()) bare.push_back(pod->key);
      simulation.Reschedule(pod);
    }
    simulation.what_if().Remove(Kind::kNode, {.name = name});
  }
  return bare;
}

DrainReport Drain(const Symbol& node, Simulation& simulation) {
  const ClusterView& cluster = simulation.cluster();
  simulation.what_if().Edit<Node>({.name = node}, [](Node& edited) {
    edited.unschedulable = true;
    edited.taints.push_back({.key = names::kUnschedulable});
  });
  Budgets budgets(cluster);
  DrainReport report{node};
  for (const PodPtr& pod : PodsInNameOrder(*cluster.FindNode(node.view()))) {
    if (pod->BelongsToNode() || pod->deleting || cluster.Get(Kind::kPod, pod->key) != pod) continue;
    if (pod->owner.empty())
      report.warnings.push_back(
          {pod->key, "no controller would make it again; kubectl needs --force"});
    if (pod->has_empty_dir)
      report.warnings.push_back(
          {pod->key, "its emptyDir would be lost; kubectl needs --delete-emptydir-data"});
    if (std::optional<std::string> refusal = EvictionRefusal(*pod, budgets)) {
      report.blockers.push_back({pod->key, *std::move(refusal)});
      continue;
    }
    simulation.Reschedule(pod);
    simulation.Run();
    const PlacedPod* now = cluster.FindPlacement(pod->uid);
    if (now != nullptr && now->node->name() != node) {
      ++report.moved;
      continue;
    }
    report.blockers.push_back({pod->key, now != nullptr
                                             ? "it tolerates the cordon, so it would come back"
                                             : WhyUnschedulable(*pod, node, cluster)});
    for (const DisruptionBudget* budget : budgets.Covering(*pod)) budgets.Spend(*budget);
  }
  return report;
}

}  // namespace berth
