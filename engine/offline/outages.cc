#include "engine/offline/outages.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "kube/model/names.h"
#include "kube/model/pod_volumes.h"

namespace berth {
namespace {

void MarkUnreachable(const Symbol& node, WhatIf& what_if) {
  what_if.Edit<Node>({.name = node}, [](Node& edited) {
    edited.not_ready = true;
    for (const TaintEffect effect : {TaintEffect::kNoSchedule, TaintEffect::kNoExecute})
      edited.taints.push_back({.key = names::kUnreachable, .effect = effect});
  });
}

// Evicts a pod of an unreachable node. No kubelet confirms that, so the pod stays, terminating.
// Returns why it gets no replacement, if so.
std::optional<std::string> EvictUnconfirmed(const PodPtr& pod, Simulation& trial) {
  if (pod->stays_when_unreachable)
    return "it tolerates an unreachable node for ever, so it is not replaced";
  auto terminating = std::make_shared<Pod>(*pod);
  terminating->deleting = true;
  if (pod->owner.kind == "StatefulSet") {
    trial.what_if().Apply(std::move(terminating));
    return "a StatefulSet replaces it only once its node is back, deleted or marked out-of-service";
  }
  // The replacement takes over the name.
  terminating->key.name = Symbol(pod->key.name.str() + "-terminating");
  terminating->uid = Symbol(terminating->key.ToString());
  std::optional<std::string> not_replaced = trial.Evict(pod);
  trial.what_if().Apply(std::move(terminating));
  return not_replaced;
}

// For a replacement that is not available.
std::optional<std::string> WhyItWaitsForItsDisk(const Pod& pod, const ClusterView& cluster) {
  if (const Findings errors = MultiAttachErrors(pod, cluster); !errors.empty())
    return errors[0].message;
  for (const PodVolumes::Bound& bound : cluster.Track<VolumeAssumptions>().Resolve(pod).bound) {
    const auto reaches = [&](const NodeInfo* info) {
      const Node& node = info->node();
      return !node.not_ready && bound.volume->AffinityAllows(node) &&
             bound.volume->ZoneAllows(node);
    };
    if (std::ranges::none_of(cluster.nodes(), reaches))
      return fmt::format("it waits for its claim {}, which only the lost nodes can mount",
                         bound.claim->key.name);
  }
  return std::nullopt;
}

int64_t CountAvailable(std::span<const PodPtr> pods, const Simulation& trial) {
  // One that was evicted or preempted meanwhile is another object.
  return std::ranges::count_if(pods, [&](const PodPtr& pod) {
    return trial.cluster().Get<Pod>(pod->key) == pod && trial.IsAvailable(pod->key);
  });
}

// A workload with pods on the unreachable nodes.
struct AffectedWorkload {
  std::vector<PodPtr> all;
  std::vector<PodPtr> lost;
  std::vector<ObjectKey> replacements;
  WorkloadOutage outage;

  void EvictLost(Simulation& trial) {
    for (const PodPtr& pod : lost) {
      if (std::optional<std::string> why = EvictUnconfirmed(pod, trial)) {
        outage.down.push_back({pod->key, *std::move(why)});
      } else {
        replacements.push_back(pod->key);
      }
    }
  }

  WorkloadOutage Outcome(const Simulation& trial) && {
    outage.left = CountAvailable(all, trial);
    for (const ObjectKey& key : replacements) {
      const auto* pod = trial.cluster().Find<Pod>(key);
      if (pod == nullptr) continue;
      if (trial.IsAvailable(key)) {
        ++outage.recovered;
      } else if (auto why = WhyItWaitsForItsDisk(*pod, trial.cluster())) {
        outage.down.push_back({key, *std::move(why)});
      }
    }
    return std::move(outage);
  }
};

}  // namespace

absl::StatusOr<std::vector<Symbol>> SelectNodes(std::string_view selector,
                                                const ClusterView& cluster) {
  const std::vector<std::string_view> parts = Split(selector, ",");
  std::vector<Symbol> selected;
  if (std::ranges::all_of(
          parts, [&](std::string_view name) { return cluster.FindNode(name) != nullptr; })) {
    for (const std::string_view name : parts) {
      if (std::ranges::count(selected, name, &Symbol::view) == 0) selected.emplace_back(name);
    }
  } else {
    BERTH_ASSIGN_OR_RETURN(const LabelSelector labels, LabelSelector::Parse(selector));
    for (const NodeInfo* node : cluster.nodes()) {
      if (labels.Matches(node->labels())) selected.push_back(node->name());
    }
    std::ranges::sort(selected);
  }
  if (!selected.empty()) return selected;
  if (selector.find_first_of("=!(") != std::string_view::npos)
    return Invalid("no node has the labels or the name {}", Quoted(selector));
  std::vector<std::string> valid;
  for (const NodeInfo* node : cluster.nodes()) valid.push_back(node->name().str());
  const auto is_unknown = [&](std::string_view name) { return cluster.FindNode(name) == nullptr; };
  return Invalid("{}", UnknownName("node", *std::ranges::find_if(parts, is_unknown), valid));
}

std::vector<PodPtr> PodsInNameOrder(const NodeInfo& node) {
  std::vector<PodPtr> pods(node.pods().begin(), node.pods().end());
  std::ranges::sort(pods, {}, &Pod::key);
  return pods;
}

std::vector<PodMessage> DeleteNodes(std::span<const Symbol> nodes, Simulation& simulation) {
  std::vector<PodMessage> gone;
  for (const Symbol& name : nodes) {
    for (const PodPtr& pod : PodsInNameOrder(*simulation.cluster().FindNode(name.view()))) {
      if (pod->BelongsToNode() || pod->deleting) {
        simulation.Delete(pod);
      } else if (std::optional<std::string> why = simulation.Evict(pod)) {
        gone.push_back({pod->key, *std::move(why)});
      }
    }
    simulation.what_if().Remove(Kind::kNode, {.name = name});
  }
  return gone;
}

Symbol Outages::BrokenBudget(const Pod& pod, const StoppedByBudget& stopped,
                             const ClusterView& cluster) {
  for (const DisruptionBudget* budget : budgets_.Covering(pod)) {
    if (!statuses_.contains(budget)) statuses_[budget] = BudgetStatus::Of(*budget, cluster);
    const BudgetStatus& status = statuses_.at(budget);
    if (status.healthy - stopped.at(budget) < status.desired) return budget->key.name;
  }
  return {};
}

std::vector<WorkloadOutage> Outages::Play(std::span<const Symbol> nodes, Simulation& trial) {
  const ClusterView& cluster = trial.cluster();
  std::map<WorkloadId, AffectedWorkload> affected;
  StoppedByBudget stopped;
  for (const Symbol& node : nodes) {
    for (const PodPtr& pod : PodsInNameOrder(*cluster.FindNode(node.view()))) {
      if (pod->BelongsToNode() || pod->deleting) continue;
      affected[WorkloadId::Of(*pod)].lost.push_back(pod);
      for (const DisruptionBudget* budget : budgets_.Covering(*pod))
        stopped[budget] += static_cast<int64_t>(!pod->unready);
    }
  }
  for (auto& [id, each] : affected) {
    each.all = id.kind == "Pod" ? each.lost : PodsOf(id, cluster);
    each.outage = {.workload = id,
                   .replicas = CountAvailable(each.all, trial),
                   .broken_budget = BrokenBudget(*each.lost.front(), stopped, cluster)};
  }
  for (const Symbol& node : nodes) MarkUnreachable(node, trial.what_if());
  for (auto& [id, each] : affected) each.EvictLost(trial);
  // The report says how many run again, and not where.
  trial.UseFirstFitIfAmple();
  trial.Run();
  std::vector<WorkloadOutage> outages;
  outages.reserve(affected.size());
  for (auto& [id, each] : affected) outages.push_back(std::move(each).Outcome(trial));
  return outages;
}

}  // namespace berth
