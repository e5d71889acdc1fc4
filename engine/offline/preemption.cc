#include "engine/offline/preemption.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "engine/cycle.h"
#include "engine/offline/nominees.h"

namespace berth {
namespace {

class Priorities final : public Tracker {
 public:
  explicit Priorities(const ClusterState& /*cluster*/) {}

  bool AnyBelow(int32_t priority) const {
    return !counts_.empty() && counts_.begin()->first < priority;
  }

  void PodPlaced(const Pod& pod, const NodeInfo& /*node*/) override { ++counts_[pod.priority]; }
  void PodRemoved(const Pod& pod, const NodeInfo& /*node*/) override {
    if (--counts_[pod.priority] == 0) counts_.erase(pod.priority);
  }

 private:
  std::map<int32_t, int64_t> counts_;
};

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
  const Pod& foremost = *preemption.victims.front();
  const int64_t started = absl::ToUnixSeconds(std::max(foremost.started_at, absl::UnixEpoch()));
  return std::tuple(preemption.budget_violations, foremost.priority, sum, preemption.victims.size(),
                    -started, preemption.node);
}

class VictimSearch {
 public:
  VictimSearch(const Pod& pod, const Profile& profile, const Budgets& budgets,
               ClusterState& cluster)
      : pod_(pod),
        whole_(profile),
        stock_(profile),
        budgets_(budgets),
        nominees_(pod, cluster),
        cluster_(cluster) {
    std::erase_if(stock_.plugins,
                  [](const ProfilePlugin& p) { return p.origin != Origin::kStock || !p.filters; });
    for (ProfilePlugin& plugin : stock_.plugins) plugin.weight = 0;
  }

  // Where the first filter to object might relent, in name order.
  absl::StatusOr<std::vector<const NodeInfo*>> HopefulNodes() const {
    std::vector<const NodeInfo*> nodes;
    {
      Cycle cycle = Cycle::Prepare(stock_, {pod_, cluster_});
      const Cycle::Filtered filtered = cycle.Filter(cluster_.nodes());
      for (const auto& [node, by, verdict] : filtered.refused) {
        if (verdict.resolvable && !nominees_.by_node().contains(node)) nodes.push_back(node);
      }
    }
    for (const auto& [node, pods] : nominees_.by_node()) {
      ASSIGN_OR_RETURN(const Standing standing, Judge(stock_, *node, {}));
      if (standing == Standing::kHopeful) nodes.push_back(node);
    }
    std::ranges::sort(nodes, {}, &NodeInfo::name);
    return nodes;
  }

  // Takes away every pod of lower priority, and gives back as many as it can. No victims if in
  // vain.
  absl::StatusOr<Preemption> On(const NodeInfo& node) const {
    std::vector<PodPtr> lower;
    std::ranges::copy_if(node.pods(), std::back_inserter(lower),
                         [&](const PodPtr& p) { return p->priority < pod_.priority; });
    Preemption result{node.name()};
    if (lower.empty()) return result;
    Rehearsal rehearsal(cluster_);
    std::vector<Placement> absent;
    for (const PodPtr& victim : lower) {
      rehearsal.Lift(victim->uid);
      absent.push_back({victim, &node});
    }
    ASSIGN_OR_RETURN(Standing standing, Judge(stock_, node, absent));
    if (standing != Standing::kFits) return result;

    const size_t guarded = PutGuardedFirst(lower);
    for (size_t i = 0; i < lower.size(); ++i) {
      rehearsal.Place(lower[i], node.name());
      absent.erase(std::ranges::find(absent, lower[i], &Placement::pod));
      ASSIGN_OR_RETURN(standing, Judge(stock_, node, absent));
      if (standing == Standing::kFits) continue;
      rehearsal.Lift(lower[i]->uid);
      absent.push_back({lower[i], &node});
      result.victims.push_back(lower[i]);
      if (i < guarded) ++result.budget_violations;
    }
    SortByImportance(result.victims);
    ASSIGN_OR_RETURN(standing, Judge(whole_, node, absent));
    return standing == Standing::kFits ? result : Preemption{};
  }

 private:
  enum class Standing : uint8_t { kFits, kHopeful, kHopeless };

  absl::StatusOr<Standing> Judge(const Profile& profile, const NodeInfo& node,
                                 std::span<const Placement> absent) const {
    if (nominees_.by_node().contains(&node)) {
      Rehearsal rehearsal(cluster_);
      nominees_.PlaceOn(node, rehearsal);
      ASSIGN_OR_RETURN(const Standing with_nominees, FilterOne(profile, node, absent));
      if (with_nominees != Standing::kFits) return with_nominees;
    }
    return FilterOne(profile, node, absent);
  }

  absl::StatusOr<Standing> FilterOne(const Profile& profile, const NodeInfo& node,
                                     std::span<const Placement> absent) const {
    Cycle cycle = Cycle::Prepare(profile, {pod_, cluster_, absent});
    const NodeInfo* only = &node;
    const Cycle::Filtered filtered = cycle.Filter({&only, 1});
    if (filtered.refused.empty()) return Standing::kFits;
    return filtered.refused[0].verdict.resolvable ? Standing::kHopeful : Standing::kHopeless;
  }

  // Orders pods as they are given back. Returns how many of them a budget would not let go.
  size_t PutGuardedFirst(std::vector<PodPtr>& pods) const {
    SortByImportance(pods);
    absl::flat_hash_map<const DisruptionBudget*, int64_t> taken;
    std::vector<PodPtr> guarded;
    std::vector<PodPtr> free;
    for (PodPtr& pod : pods) {
      bool breaks = false;
      for (const DisruptionBudget* budget : budgets_.Covering(*pod)) {
        // Unlike eviction, preemption reads an empty selector as matching nothing.
        if (budget->selector->requirements.empty() || pod->labels.empty()) continue;
        if (std::ranges::count(budget->disrupted, pod->key.name) > 0) continue;
        breaks |= ++taken[budget] > budgets_.Allowed(*budget);
      }
      (breaks ? guarded : free).push_back(std::move(pod));
    }
    pods = guarded;
    pods.insert(pods.end(), free.begin(), free.end());
    return guarded.size();
  }

  const Pod& pod_;
  const Profile& whole_;
  Profile stock_;
  const Budgets& budgets_;
  const Nominees nominees_;
  ClusterState& cluster_;
};

}  // namespace

absl::StatusOr<std::optional<Preemption>> FindPreemption(const Pod& pod, const Profile& profile,
                                                         const Budgets& budgets,
                                                         ClusterState& cluster) {
  std::optional<Preemption> best;
  if (!pod.preempts || !profile.preempts || !pod.node_name.empty() ||
      !cluster.Track<Priorities>().AnyBelow(pod.priority)) {
    return best;
  }
  const VictimSearch search(pod, profile, budgets, cluster);
  ASSIGN_OR_RETURN(const std::vector<const NodeInfo*> nodes, search.HopefulNodes());
  // kube-scheduler stops at this many too, though it starts from a random node.
  const size_t enough = std::max<size_t>(nodes.size() / 10, 100);
  size_t found = 0;
  for (const NodeInfo* node : nodes) {
    ASSIGN_OR_RETURN(Preemption candidate, search.On(*node));
    if (candidate.victims.empty()) continue;
    if (!best || CostOf(candidate) < CostOf(*best)) best = std::move(candidate);
    if (++found >= enough && best->budget_violations == 0) break;
  }
  return best;
}

}  // namespace berth
