#include "engine/offline/drain.h"

#include <algorithm>

#include "engine/offline/outages.h"
#include "engine/unreadable.h"
#include "kube/model/names.h"
#include "kube/model/pod_volumes.h"

namespace berth {
namespace {

// Why the eviction API would go on refusing, if it would.
std::optional<std::string> EvictionRefusal(const Pod& pod, const Budgets& budgets,
                                           const ClusterView& cluster) {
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
  if (const Symbol kind = BudgetStatus::Of(budget, cluster).kind_without_scale; !kind.empty()) {
    return fmt::format(
        "PodDisruptionBudget {} never allows a disruption: the disruption controller cannot count "
        "the pods of a {}; use minAvailable with a whole number",
        budget.key.name, kind);
  }
  if (pod.unready && (budget.always_evicts_unready || budgets.Allowed(budget) == 0))
    return std::nullopt;
  return fmt::format("PodDisruptionBudget {} allows no more disruptions", budget.key.name);
}

std::string WhyUnschedulable(const Pod& pod, const Symbol& drained, const ClusterView& cluster) {
  if (std::optional<std::string> why = WhyNotJudgedOffline(pod, cluster)) return *std::move(why);
  for (const auto& [claim, volume] : cluster.Track<VolumeAssumptions>().Resolve(pod).bound) {
    const auto reaches = [v = volume, &drained](const NodeInfo* n) {
      return n->name() != drained && v->AffinityAllows(n->node());
    };
    if (std::ranges::none_of(cluster.nodes(), reaches)) {
      return fmt::format(
          "no other node can reach the local or zonal volume of its claim {}, so it would stay "
          "Pending",
          claim->key.name);
    }
  }
  return "it fits on no other node, so it would stay Pending";
}

std::vector<std::string> WarningsFor(const Pod& pod, const ClusterView& cluster) {
  std::vector<std::string> warnings;
  if (const std::optional<std::string> why = WhyNotReplaced(pod, cluster)) {
    warnings.push_back(pod.owner.empty() ? *why + "; kubectl needs --force" : *why);
  } else if (pod.owner.kind == "Job") {
    warnings.emplace_back("its Job would start it again from the beginning");
  }
  if (pod.has_empty_dir)
    warnings.emplace_back("its emptyDir would be lost; kubectl needs --delete-emptydir-data");
  if (const std::string_view key = pod.AsksNotToBeDisrupted(); !key.empty())
    warnings.push_back(fmt::format("it asks not to be disrupted ({}), which kubectl ignores", key));
  return warnings;
}

DrainReport DrainOne(const Symbol& node, Budgets& budgets, Simulation& simulation) {
  const ClusterView& cluster = simulation.cluster();
  DrainReport report{node};
  for (const PodPtr& pod : PodsInNameOrder(*cluster.FindNode(node.view()))) {
    if (pod->BelongsToNode() || pod->deleting || cluster.Get(Kind::kPod, pod->key) != pod) continue;
    for (std::string& warning : WarningsFor(*pod, cluster))
      report.warnings.push_back({pod->key, std::move(warning)});
    if (std::optional<std::string> refusal = EvictionRefusal(*pod, budgets, cluster)) {
      report.blockers.push_back({pod->key, *std::move(refusal)});
      continue;
    }
    const bool replaced = !simulation.Evict(pod);
    simulation.Run();
    const auto* now = cluster.Find<Pod>(pod->key);
    if (replaced && now != nullptr && now->node_name != node && simulation.IsAvailable(pod->key)) {
      ++report.moved;
      continue;
    }
    for (const DisruptionBudget* budget : budgets.Covering(*pod)) budgets.Spend(*budget);
    if (!replaced || now == nullptr) continue;
    const Findings errors = MultiAttachErrors(*now, cluster);
    std::string why = errors.empty() ? WhyUnschedulable(*pod, node, cluster) : errors[0].message;
    if (now->node_name == node) why = "it tolerates the cordon, so it would come back";
    report.blockers.push_back({pod->key, std::move(why)});
  }
  return report;
}

}  // namespace

BudgetBaseline BaselineOfBudgets(const ClusterView& cluster) {
  BudgetBaseline baseline;
  cluster.ForEach<DisruptionBudget>([&](const DisruptionBudget& budget) {
    if (budget.allowed && budget.unreadable.empty())
      baseline.emplace_back(budget.key, BudgetStatus::Of(budget, cluster).Allowed());
  });
  return baseline;
}

std::vector<DrainReport> Drain(std::span<const Symbol> nodes, const BudgetBaseline& baseline,
                               Simulation& simulation) {
  const ClusterView& cluster = simulation.cluster();
  for (const auto& [key, before] : baseline) {
    const int64_t now = BudgetStatus::Of(*cluster.Find<DisruptionBudget>(key), cluster).Allowed();
    if (now == before) continue;
    simulation.what_if().Edit<DisruptionBudget>(key, [](auto& budget) { budget.allowed.reset(); });
  }
  for (const Symbol& node : nodes) {
    simulation.what_if().Edit<Node>({.name = node}, [](Node& edited) {
      edited.unschedulable = true;
      edited.taints.push_back({.key = names::kUnschedulable});
    });
  }
  Budgets budgets(cluster);
  std::vector<DrainReport> reports;
  reports.reserve(nodes.size());
  for (const Symbol& node : nodes) reports.push_back(DrainOne(node, budgets, simulation));
  return reports;
}

}  // namespace berth
