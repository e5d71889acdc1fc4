#include "plugins/cluster_spread/balance.h"

#include <algorithm>

#include "kube/model/pod_volumes.h"
#include "plugins/cluster_spread/groups.h"
#include "plugins/cluster_spread/other_replicas.h"

namespace berth::spread {
namespace {

std::vector<Symbol> KeysOf(const Levels& levels) {
  std::vector<Symbol> keys(levels.size());
  std::ranges::transform(levels, keys.begin(), &Level::key);
  return keys;
}

bool CanBeServedOn(const PodVolumes::Waiting& waiting, const Node& node) {
  if (!waiting.pinned_to.empty()) return waiting.pinned_to == node.name();
  return (waiting.storage_class->CanProvision() && waiting.storage_class->Allows(node)) ||
         std::ranges::any_of(waiting.candidates,
                             [&](const Volume* volume) { return volume->AffinityAllows(node); });
}

// Whether only other pods could keep this one off the node.
bool CouldEverRun(const Pod& pod, const PodVolumes& volumes, const NodeInfo& info) {
  const Node& node = info.node();
  if (!pod.MayUse(node)) return false;
  const Resources& asked = pod.request.total;
  const Resources& total = info.allocatable();
  return asked.cpu <= total.cpu && asked.memory <= total.memory &&
         std::ranges::all_of(volumes.bound,
                             [&](const PodVolumes::Bound& bound) {
                               return bound.volume->AffinityAllows(node) &&
                                      bound.volume->ZoneAllows(node);
                             }) &&
         std::ranges::all_of(volumes.waiting, [&](const PodVolumes::Waiting& waiting) {
           return CanBeServedOn(waiting, node);
         });
}

// An extended resource that no node has is one that kube-scheduler was told to ignore.
std::vector<std::pair<Symbol, int64_t>> CountedExtras(const Pod& pod, const ClusterState& cluster) {
  auto extras = pod.request.total.others;
  std::erase_if(extras, [&](const auto& extra) { return !cluster.Offers(extra.first); });
  return extras;
}

}  // namespace

Balance::Balance(const Pod& pod, const ClusterState& cluster, Levels levels,
                 const Symbol& weight_by)
    : levels_(std::move(levels)),
      tree_(cluster.Track<DomainTrees>().For(KeysOf(levels_))),
      domains_(tree_->size()) {
  cluster.Track<Groups>().ForEachCohort(pod, [&](const Groups::Cohort& cohort) {
    for (const auto& [node, count] : cohort.counts) {
      if (!node->exists()) continue;
      for (const DomainId domain : tree_->PathOf(*node)) domains_[domain].pods += count;
    }
  });
  Weigh(pod, cluster, weight_by);
  CountOthers(pod, cluster);
  FindEmptiest();
}

void Balance::Weigh(const Pod& pod, const ClusterState& cluster, const Symbol& weight_by) {
  const PodVolumes volumes =
      pod.claims.empty() ? PodVolumes() : cluster.Track<VolumeAssumptions>().Resolve(pod);
  const auto extras = CountedExtras(pod, cluster);
  for (const NodeInfo* node : cluster.nodes()) {
    const auto too_small = [&](const auto& extra) {
      return extra.second > node->Allocatable(extra.first);
    };
    if (MissingLevel(*node) || !CouldEverRun(pod, volumes, *node) ||
        std::ranges::any_of(extras, too_small)) {
      continue;
    }
    const int64_t size = weight_by.empty() ? 0 : node->Allocatable(weight_by);
    for (const DomainId domain : tree_->PathOf(*node)) {
      int64_t& weight = domains_[domain].weight;
      weight = std::max<int64_t>(SaturatingAdd(weight, size), 1);
    }
  }
}

void Balance::CountOthers(const Pod& pod, const ClusterState& cluster) {
  const auto level_of = [&](const Symbol& key) -> size_t {
    return std::ranges::find(levels_, key, &Level::key) - levels_.begin();
  };
  const size_t zone_level = level_of(names::kZone);
  const size_t region_level = level_of(names::kRegion);
  const std::vector<ZoneCount> counts = OtherReplicasOf(pod, cluster);
  if (counts.empty() || zone_level == levels_.size()) return;

  std::vector<bool> counted(domains_.size());
  for (const NodeInfo* node : cluster.nodes()) {
    const std::span<const DomainId> path = tree_->PathOf(*node);
    if (counted[path[zone_level]]) continue;
    counted[path[zone_level]] = true;
    const auto count = std::ranges::find(counts, node->labels()[names::kZone], &ZoneCount::zone);
    if (count == counts.end()) continue;
    const auto add_to = [&](Domain& domain) {
      domain.others += count->replicas;
      domain.listed_at = std::min<size_t>(domain.listed_at, count - counts.begin());
    };
    add_to(domains_[path[zone_level]]);
    if (region_level + 1 == zone_level) add_to(domains_[path[region_level]]);
  }
}

Turn Balance::TurnOf(DomainId id, int64_t pods) const {
  const Domain& domain = domains_[id];
  return {static_cast<double>(2 * (pods + domain.others) + 1) /
              static_cast<double>(std::max<int64_t>(domain.weight, 1)),
          domain.listed_at};
}

void Balance::FindEmptiest() {
  for (DomainId id = DomainTree::kRoot + 1; id < domains_.size(); ++id) {
    const Domain& domain = domains_[id];
    if (domain.weight == 0) continue;
    DomainId& emptiest = domains_[tree_->Parent(id)].emptiest_child;
    const Domain& rival = domains_[emptiest];
    if (emptiest == DomainTree::kRoot ||
        absl::int128{domain.pods} * rival.weight < absl::int128{rival.pods} * domain.weight) {
      emptiest = id;
    }
  }
}

bool Balance::Lacks(const NodeInfo& node, size_t level) const {
  return levels_[level].max_skew && !tree_->Labelled(tree_->PathOf(node)[level]);
}

bool Balance::Skews(const NodeInfo& node, size_t level) const {
  const std::optional<int64_t>& max_skew = levels_[level].max_skew;
  const DomainId id = tree_->PathOf(node)[level];
  const Domain& domain = domains_[id];
  if (!max_skew || domain.weight == 0) return false;
  // With equal weights this is: pods + 1 - fewest > max_skew.
  const Domain& emptiest = EmptiestBeside(id);
  return absl::int128{domain.pods + 1 - *max_skew} * emptiest.weight >
         absl::int128{emptiest.pods} * domain.weight;
}

std::pair<int64_t, int64_t> Balance::PodsAndFewest(const NodeInfo& node, size_t level) const {
  const DomainId id = tree_->PathOf(node)[level];
  return {domains_[id].pods, EmptiestBeside(id).pods};
}

std::optional<size_t> Balance::MissingLevel(const NodeInfo& node) const {
  for (size_t level = 0; level < levels_.size(); ++level) {
    if (Lacks(node, level)) return level;
  }
  return std::nullopt;
}

std::optional<size_t> Balance::SkewedLevel(const NodeInfo& node) const {
  for (size_t level = 0; level < levels_.size(); ++level) {
    if (Skews(node, level)) return level;
  }
  return std::nullopt;
}

std::vector<uint32_t> Balance::Rank(NodeSpan nodes) const {
  using Standing = std::pair<uint32_t, Turn>;  // The rank so far, and the turn at this level.
  std::vector<uint32_t> ranks(nodes.size());
  std::vector<Standing> standings(nodes.size());
  for (size_t level = 0; level < levels_.size(); ++level) {
    absl::flat_hash_map<Standing, uint32_t> rank_of;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const DomainId domain = tree_->PathOf(*nodes[i])[level];
      standings[i] = {ranks[i], TurnOf(domain, domains_[domain].pods)};
      rank_of.try_emplace(standings[i]);
    }
    std::vector<Standing> distinct;
    for (const auto& [standing, rank] : rank_of) distinct.push_back(standing);
    std::ranges::sort(distinct);
    for (uint32_t rank = 0; rank < distinct.size(); ++rank) rank_of[distinct[rank]] = rank;
    for (size_t i = 0; i < nodes.size(); ++i) ranks[i] = rank_of[standings[i]];
  }
  return ranks;
}

}  // namespace berth::spread
