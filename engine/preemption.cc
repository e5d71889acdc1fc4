#include "engine/preemption.h"

#include <algorithm>
#include <tuple>

#include "engine/cycle.h"
#include "engine/cycle_what_if.h"
#include "engine/nominated_pods.h"
#include "engine/priorities.h"
#include "engine/victims.h"

namespace berth {
namespace {

void SortByImportance(std::vector<PodPtr>& pods) {
  std::ranges::sort(pods, {}, [](const PodPtr& pod) {
    return std::tuple(-int64_t{pod->priority}, pod->started_at, pod->key);
  });
}

// Lower is better: fewest broken budgets, then the least important victims, then the youngest.
auto CostOf(const Preemption& preemption) {
  int64_t sum = 0;
  // Shifted above zero, so that one more victim never lowers the sum.
  for (const PodPtr& victim : preemption.victims) sum += victim->priority + (int64_t{1} << 31);
  const Pod& highest = *preemption.victims.front();
  const int64_t started = absl::ToUnixSeconds(std::max(highest.started_at, absl::UnixEpoch()));
  return std::tuple(preemption.budget_violations, highest.priority, sum, preemption.victims.size(),
                    -started, preemption.node);
}

Profile StockFiltersWhere(const Profile& profile, bool of_devices) {
  Profile stock = profile.StockFilters();
  std::erase_if(stock.plugins,
                [&](auto& p) { return (p.name == kDynamicResources) != of_devices; });
  return stock;
}

// Evicting a pod frees no device in kube-scheduler's eyes. Where Berth allocates, it sees none.
std::vector<const NodeInfo*> NodesWithDevices(const Pod& pod, const Profile& profile,
                                              const ClusterView& cluster) {
  std::vector<const NodeInfo*> nodes(cluster.nodes().begin(), cluster.nodes().end());
  if (profile.allocates_devices() || !dra::MayUseDevices(pod, cluster)) return nodes;
  const Profile devices = StockFiltersWhere(profile, true);
  Cycle::Prepare(devices, {pod, cluster}).FilterInPlace(nodes);
  return nodes;
}

class VictimSearch {
 public:
  VictimSearch(const Pod& pod, const Profile& profile, const Budgets& budgets,
               ClusterState& cluster)
      : pod_(pod),
        profile_(profile),
        stock_profile_(StockFiltersWhere(profile, false)),
        nodes_(NodesWithDevices(pod, profile, cluster)),
        budgets_(budgets),
        nominated_(pod, cluster),
        cluster_(cluster),
        stock_cycle_(Cycle::Prepare(stock_profile_, {pod, cluster})) {}

  bool PassesSomewhere() { return !stock_cycle_.Filter(nodes_).passed.empty(); }

  // The nodes whose first refusal is resolvable, in name order.
  std::vector<const NodeInfo*> NodesWherePreemptionMightHelp() {
    std::vector<const NodeInfo*> nodes;
    const Cycle::Filtered filtered = stock_cycle_.Filter(nodes_);
    for (const auto& [node, by, verdict] : filtered.refused) {
      if (verdict.resolvable && !nominated_.by_node().contains(node)) nodes.push_back(node);
    }
    for (const auto& [node, pods] : nominated_.by_node()) {
      if (std::ranges::count(nodes_, node) > 0 &&
          FilterWithNominatedPods(stock_cycle_, *node) == Fit::kResolvable)
        nodes.push_back(node);
    }
    std::ranges::sort(nodes, {}, &NodeInfo::name);
    return nodes;
  }

  // Removes every pod of lower priority, and then reprieves as many as it can. No victims if the
  // pod would not fit even so.
  Preemption SelectVictimsOnNode(const NodeInfo& node) {
    std::vector<PodPtr> lower;
    std::ranges::copy_if(node.pods(), std::back_inserter(lower),
                         [&](const PodPtr& p) { return p->priority < pod_.priority; });
    if (lower.empty()) return {};
    CycleWhatIf what_if(stock_cycle_, cluster_);
    for (const PodPtr& victim : lower) what_if.RemovePod(victim->uid);
    if (FilterWithNominatedPods(stock_cycle_, node) != Fit::kFits) return {};

    Preemption result{node.name()};
    const size_t violating = SortForReprieve(lower);
    for (size_t i = 0; i < lower.size(); ++i) {
      what_if.AddPod(lower[i], node);
      if (FilterWithNominatedPods(stock_cycle_, node) == Fit::kFits) continue;
      what_if.RemovePod(lower[i]->uid);
      result.victims.push_back(lower[i]);
      if (i < violating) ++result.budget_violations;
    }
    SortByImportance(result.victims);
    if (profile_.evicts && SplitsGroup(result.victims, cluster_)) return {};
    Cycle all_plugins = Cycle::Prepare(profile_, {pod_, cluster_, stock_cycle_.evicted()});
    return FilterWithNominatedPods(all_plugins, node) == Fit::kFits ? result : Preemption{};
  }

 private:
  enum class Fit : uint8_t { kFits, kResolvable, kUnresolvable };

  // The pod must pass both with and without the pods that are nominated for the node.
  Fit FilterWithNominatedPods(Cycle& cycle, const NodeInfo& node) {
    if (const auto found = nominated_.by_node().find(&node); found != nominated_.by_node().end()) {
      CycleWhatIf what_if(cycle, cluster_);
      for (const PodPtr& nominee : found->second) what_if.AddPod(nominee, node);
      if (const Fit fit = FilterOne(cycle, &node); fit != Fit::kFits) return fit;
    }
    return FilterOne(cycle, &node);
  }

  static Fit FilterOne(Cycle& cycle, const NodeInfo* node) {
    const Cycle::Filtered filtered = cycle.Filter({&node, 1});
    if (filtered.refused.empty()) return Fit::kFits;
    return filtered.refused[0].verdict.resolvable ? Fit::kResolvable : Fit::kUnresolvable;
  }

  // Puts first the pods whose eviction would violate a budget, and returns how many they are.
  size_t SortForReprieve(std::vector<PodPtr>& pods) const {
    SortByImportance(pods);
    absl::flat_hash_map<const DisruptionBudget*, int64_t> taken;
    std::vector<PodPtr> violating;
    std::vector<PodPtr> others;
    for (PodPtr& pod : pods) {
      bool breaks = false;
      for (const DisruptionBudget* budget : budgets_.Covering(*pod)) {
        // Unlike eviction, preemption reads an empty selector as matching nothing.
        if (budget->selector->requirements.empty() || pod->labels.empty()) continue;
        if (std::ranges::count(budget->disrupted, pod->key.name) > 0) continue;
        breaks |= ++taken[budget] > budgets_.Allowed(*budget);
      }
      (breaks ? violating : others).push_back(std::move(pod));
    }
    pods = violating;
    pods.insert(pods.end(), others.begin(), others.end());
    return violating.size();
  }

  const Pod& pod_;
  const Profile& profile_;
  const Profile stock_profile_;
  const std::vector<const NodeInfo*> nodes_;
  const Budgets& budgets_;
  const NominatedPods nominated_;
  ClusterState& cluster_;
  Cycle stock_cycle_;
};

std::optional<Preemption> FindDefaultPreemption(VictimSearch& search) {
  std::optional<Preemption> best;
  const std::vector<const NodeInfo*> nodes = search.NodesWherePreemptionMightHelp();
  // kube-scheduler stops at this many too, though it starts from a random node.
  const size_t enough = std::max<size_t>(nodes.size() / 10, 100);
  size_t found = 0;
  for (const NodeInfo* node : nodes) {
    Preemption candidate = search.SelectVictimsOnNode(*node);
    if (candidate.victims.empty()) continue;
    if (!best || CostOf(candidate) < CostOf(*best)) best = std::move(candidate);
    if (++found >= enough && best->budget_violations == 0) break;
  }
  return best;
}

}  // namespace

std::optional<Preemption> FindOwnPreemption(const SchedulingUnit& unit, const Profile& profile,
                                            const Budgets& budgets, ClusterState& cluster) {
  if (!MayEvictFor(unit, profile, cluster)) return std::nullopt;
  const Plan plan = PlanWithVictims(unit, profile, cluster, RulesOfPreemption(unit, budgets));
  if (!plan.ok() || plan.victims.empty()) return std::nullopt;
  Preemption preemption{.node = plan.NodeOf(unit.pod->uid), .by_berth = true};
  for (const PlacedPod& victim : plan.victims) preemption.victims.push_back(victim.pod);
  SortByImportance(preemption.victims);
  return preemption;
}

std::optional<Preemption> FindPreemption(const PodPtr& pod, const Profile& profile,
                                         const Budgets& budgets, ClusterState& cluster) {
  if (!pod->preempts || !profile.preempts || !pod->node_name.empty() ||
      !cluster.Track<Priorities>().AnyBelow(pod->priority)) {
    return std::nullopt;
  }
  const auto own = [&] {
    return FindOwnPreemption(SchedulingUnit::Alone(pod), profile, budgets, cluster);
  };
  VictimSearch search(*pod, profile, budgets, cluster);
  // kube-scheduler calls Filter before it preempts, if any node passes its own filters.
  const bool berth_is_first = profile.evicts && search.PassesSomewhere();
  std::optional<Preemption> found = berth_is_first ? own() : std::nullopt;
  if (!found) found = FindDefaultPreemption(search);
  return found || berth_is_first ? found : own();
}

}  // namespace berth
