#include "engine/rebalance/measures.h"

#include <algorithm>
#include <set>

#include "engine/rebalance/gpu_counts.h"
#include "engine/rebalance/rebalance.h"
#include "engine/replacement.h"
#include "kube/model/describe.h"

namespace berth::rebalance {
namespace {

// Pods that are ready, by zone.
struct ZoneCounts {
  std::map<Symbol, int64_t> by_zone;
  int64_t total = 0;

  void Add(const NodeInfo& node) {
    ++total;
    if (const Symbol* zone = node.labels().Find(names::kZone)) ++by_zone[*zone];
  }
  std::pair<Symbol, int64_t> Fullest() const {
    if (by_zone.empty()) return {};
    return *std::ranges::max_element(by_zone, {}, [](const auto& entry) { return entry.second; });
  }
};

int64_t CountValues(const Symbol& key, const ClusterView& cluster) {
  std::set<Symbol> values;
  for (const NodeInfo* node : cluster.nodes()) {
    if (const Symbol* value = node->labels().Find(key)) values.insert(*value);
  }
  return std::ssize(values);
}

// By its GPUs, and then the smallest otherwise. Null if no pod asks for any.
const Pod* LargestGpuPod(const ClusterView& cluster) {
  const auto rank = [&](const Pod& pod) {
    return std::tuple(GpusAskedBy(pod, cluster), -pod.request.total.cpu, -pod.request.total.memory);
  };
  const Pod* largest = nullptr;
  cluster.ForEach<Pod>([&](const Pod& pod) {
    if (pod.finished || !OccupiesNode(pod) || GpusAskedBy(pod, cluster) == 0) return;
    if (largest == nullptr || rank(pod) > rank(*largest)) largest = &pod;
  });
  return largest;
}

Measure Counted(Measure measure) {
  measure.value = std::ssize(measure.items);
  return measure;
}

}  // namespace

Measurer::Measurer(OfflineCluster& offline, Symbol group_domain)
    : offline_(offline),
      cluster_(offline.cluster()),
      group_domain_(std::move(group_domain)),
      budgets_(cluster_) {}

std::vector<Measure> Measurer::Run() {
  std::vector<Measure> all = {Pending(), Skewed(), LostWithAZone(), SpanningGroups()};
  std::ranges::move(OfGpus(), std::back_inserter(all));
  std::ranges::move(OfNodes(), std::back_inserter(all));
  return all;
}

Measure Measurer::Pending() const {
  Measure measure{"pendingPods", "Pods without a node"};
  std::map<WorkloadId, int64_t> counts;
  cluster_.ForEach<Pod>([&](const Pod& pod) {
    if (pod.node_name.empty() && !pod.finished && !pod.deleting) ++counts[WorkloadId::Of(pod)];
  });
  for (const auto& [id, pods] : counts) {
    measure.value += pods;
    measure.items[id.ToString()] = Count(pods, "pod");
  }
  return measure;
}

Measure Measurer::Skewed() const {
  Measure measure{"skewedWorkloads", "Workloads that are skewed"};
  const Spreads spreads(cluster_, /*profiles=*/nullptr);
  for (const auto& [id, workload] : spreads.all()) {
    if (const Distribution* level = workload.Skewed())
      measure.items[id.ToString()] = level->Describe();
  }
  return Counted(std::move(measure));
}

Measure Measurer::LostWithAZone() {
  Measure measure{.name = "workloadsLostWithAZone",
                  .title = "Workloads that would not survive a zone",
                  .applies = CountValues(names::kZone, cluster_) > 1};
  if (!measure.applies) return measure;
  std::map<const DisruptionBudget*, std::pair<ZoneCounts, std::set<WorkloadId>>> covered;
  for (const auto& [id, pods] : PlacedByWorkload(cluster_)) {
    ZoneCounts counts;
    const Pod* last = nullptr;
    std::vector<const DisruptionBudget*> covering;
    for (const auto& [pod, node] : pods) {
      counts.Add(*node);
      if (last == nullptr || last->labels != pod->labels) covering = budgets_.Covering(*pod);
      last = pod.get();
      for (const DisruptionBudget* budget : covering) {
        covered[budget].first.Add(*node);
        covered[budget].second.insert(id);
      }
    }
    // One replica goes with its zone wherever it is, and a job is better off in one.
    const bool is_service = ReplicatingKindOf(*last) && !group::HasPodGroupSpec(*last);
    if (const auto [zone, most] = counts.Fullest(); is_service && most == counts.total && most > 1)
      measure.items[id.ToString()] = fmt::format("all {} pods are in zone {}", most, zone);
  }
  for (const auto& [budget, entry] : covered) {
    const auto& [counts, workloads] = entry;
    if (!desired_.contains(budget)) desired_[budget] = BudgetStatus::Of(*budget, cluster_).desired;
    const auto [zone, most] = counts.Fullest();
    if (counts.total < 2 || counts.total - most >= desired_.at(budget)) continue;
    for (const WorkloadId& id : workloads) {
      measure.items.emplace(
          id.ToString(),
          fmt::format("losing zone {} leaves {}, and PodDisruptionBudget {} wants {}", zone,
                      Count(counts.total - most, "pod"), budget->key.name, desired_.at(budget)));
    }
  }
  return Counted(std::move(measure));
}

Measure Measurer::SpanningGroups() const {
  struct Group {
    WorkloadId name;
    Symbol key;
    std::set<Symbol> domains;
  };
  std::map<ObjectKey, Group> groups;
  for (const NodeInfo* node : cluster_.nodes()) {
    for (const PodPtr& pod : node->pods()) {
      if (!OccupiesNode(*pod) || !group::HasPodGroupSpec(*pod)) continue;
      const absl::StatusOr<group::PodGroupSpec> spec = group::PodGroupSpecOf(*pod, cluster_);
      if (!spec.ok() || spec->group.name.empty()) continue;
      const bool names_one = !spec->within.empty() && spec->within != group::kWholeCluster;
      const WorkloadId id = WorkloadId::Of(*pod);
      Group& group =
          groups.try_emplace(spec->group, Group{id, names_one ? spec->within : group_domain_})
              .first->second;
      group.name = std::min(group.name, id);
      group.domains.insert(node->labels()[group.key]);
    }
  }
  Measure measure{.name = "groupsAcrossDomains",
                  .title = "Groups that span domains",
                  .applies = !groups.empty()};
  for (const auto& [key, group] : groups) {
    if (group.domains.size() < 2) continue;
    ++measure.value;
    measure.items["the group of " + group.name.ToString()] =
        fmt::format("{} values of {}", group.domains.size(), group.key);
  }
  return measure;
}

std::vector<Measure> Measurer::OfGpus() const {
  const Pod* largest = LargestGpuPod(cluster_);
  const int64_t size = largest != nullptr ? GpusAskedBy(*largest, cluster_) : 1;
  Measure stranded{.name = "strandedGpus",
                   .title = fmt::format("Free GPUs that a pod with {} cannot use", size),
                   .applies = false};
  Measure whole{
      .name = "wholeGpuNodes", .title = "Nodes with every GPU free", .more_is_better = true};
  for (const NodeInfo* node : cluster_.nodes()) {
    const GpuCount gpus = GpusOf(*node, cluster_);
    if (gpus.total == 0) continue;
    stranded.applies = true;
    whole.value += gpus.free == gpus.total ? 1 : 0;
    int64_t copies = gpus.free / size;
    for (const Symbol& resource : {names::kCpu, names::kMemory, names::kPods}) {
      if (const int64_t asked = largest != nullptr ? largest->Request(resource) : 0; asked > 0)
        copies = std::clamp<int64_t>(node->Free(resource) / asked, 0, copies);
    }
    // A node that is too small for it strands nothing while it is unused.
    if (gpus.free < gpus.total || gpus.total >= size) stranded.value += gpus.free - copies * size;
  }
  whole.applies = stranded.applies;
  return {std::move(stranded), std::move(whole)};
}

std::vector<Measure> Measurer::OfNodes() {
  const int64_t in_use =
      std::ranges::count_if(cluster_.nodes(), [](const NodeInfo* node) { return IsInUse(*node); });
  const int64_t unused = std::ranges::count_if(cluster_.nodes(), [](const NodeInfo* node) {
    return !IsInUse(*node) && !node->node().not_ready && MayBeFreed(node->node());
  });
  const MovePlan plan =
      PlanMoves(offline_, {.goal = Goal::kFreeNodes, .rules = {.as_if_switched = true}});
  return {{"nodesInUse", "Nodes in use", in_use},
          {.name = "freeableNodes",
           .title = "Nodes that are free or could be freed",
           .value = unused + std::ssize(plan.freed_nodes),
           .more_is_better = true}};
}

}  // namespace berth::rebalance
