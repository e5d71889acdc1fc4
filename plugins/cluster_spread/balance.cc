#include "plugins/cluster_spread/balance.h"

#include <algorithm>
#include <array>

#include "plugins/cluster_spread/other_replicas.h"
#include "plugins/cluster_spread/spread_groups.h"

namespace berth::spread {
namespace {

std::vector<Symbol> KeysOf(const Levels& levels) {
  std::vector<Symbol> keys(levels.size());
  std::ranges::transform(levels, keys.begin(), &Level::key);
  return keys;
}

}  // namespace

Balance::Balance(const Pod& pod, const ClusterView& cluster, Levels levels, const Symbol& weight_by)
    : levels_(std::move(levels)),
      tree_(cluster.Track<DomainTrees>().For(KeysOf(levels_))),
      weights_(cluster.Track<DomainWeights>().For(pod, levels_, *tree_, weight_by)),
      pods_(cluster.Track<SpreadGroups>().CountFor(pod, tree_)) {
  CountOthers(pod, cluster);
  if (std::ranges::any_of(levels_, [](const Level& level) { return level.max_skew.has_value(); }))
    FindEmptiest();
}

void Balance::CountOthers(const Pod& pod, const ClusterView& cluster) {
  const auto level_of = [&](const Symbol& key) -> size_t {
    return std::ranges::find(levels_, key, &Level::key) - levels_.begin();
  };
  const size_t zone_level = level_of(names::kZone);
  const size_t region_level = level_of(names::kRegion);
  const std::vector<ZoneCount> counts = OtherReplicasOf(pod, cluster);
  if (counts.empty() || zone_level == levels_.size()) return;

  others_.resize(pods_.size());
  std::vector<bool> counted(pods_.size());
  for (const NodeInfo* node : cluster.nodes()) {
    const std::span<const DomainId> path = tree_->PathOf(*node);
    if (counted[path[zone_level]]) continue;
    counted[path[zone_level]] = true;
    const auto count = std::ranges::find(counts, node->labels()[names::kZone], &ZoneCount::zone);
    if (count == counts.end()) continue;
    const auto add_to = [&](Others& domain) {
      domain.replicas += count->replicas;
      domain.listed_at = std::min<size_t>(domain.listed_at, count - counts.begin());
    };
    add_to(others_[path[zone_level]]);
    if (region_level + 1 == zone_level) add_to(others_[path[region_level]]);
  }
}

FillOrder Balance::FillOrderOf(DomainId id, int64_t pods) const {
  const Others others = others_.empty() ? Others() : others_[id];
  return {static_cast<double>(2 * (pods + others.replicas) + 1) /
              static_cast<double>(std::max<int64_t>(WeightOf(id), 1)),
          others.listed_at};
}

void Balance::FindEmptiest() {
  emptiest_child_.assign(pods_.size(), DomainTree::kRoot);
  for (DomainId id = DomainTree::kRoot + 1; id < pods_.size(); ++id) {
    if (WeightOf(id) == 0) continue;
    DomainId& emptiest = emptiest_child_[tree_->Parent(id)];
    if (emptiest == DomainTree::kRoot ||
        absl::int128{pods_[id]} * WeightOf(emptiest) < absl::int128{pods_[emptiest]} * WeightOf(id))
      emptiest = id;
  }
}

bool Balance::Lacks(const NodeInfo& node, size_t level) const {
  return levels_[level].max_skew && !tree_->Labelled(tree_->PathOf(node)[level]);
}

bool Balance::Skews(const NodeInfo& node, size_t level) const {
  const std::optional<int64_t>& max_skew = levels_[level].max_skew;
  const DomainId id = tree_->PathOf(node)[level];
  if (!max_skew || WeightOf(id) == 0) return false;
  // With equal weights this is: pods + 1 - fewest > max_skew.
  const DomainId emptiest = EmptiestSibling(id);
  return absl::int128{int64_t{pods_[id]} + 1 - *max_skew} * WeightOf(emptiest) >
         absl::int128{pods_[emptiest]} * WeightOf(id);
}

std::pair<int64_t, int64_t> Balance::PodsAndFewest(const NodeInfo& node, size_t level) const {
  const DomainId id = tree_->PathOf(node)[level];
  return {pods_[id], pods_[EmptiestSibling(id)]};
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

void Balance::Classify(const NodeInfo& node, std::vector<int64_t>& node_class) const {
  const DomainId domain = tree_->PathOf(node).back();
  if (tree_->HasOneNode(domain) && tree_->Labelled(domain) &&
      (others_.empty() || !others_[domain].listed())) {
    node_class.insert(node_class.end(), {tree_->Parent(domain), pods_[domain], WeightOf(domain)});
  } else {
    node_class.insert(node_class.end(), {-1, domain, 0});
  }
}

std::optional<int64_t> Balance::TotalRoom(NodeSpan nodes, std::span<const int64_t> rooms) const {
  const auto is_hard = [](const Level& level) { return level.max_skew.has_value(); };
  if (!is_hard(levels_[0]) || std::ranges::count_if(levels_, is_hard) > 1) return std::nullopt;
  std::vector<int64_t> room_in(pods_.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (Lacks(*nodes[i], 0)) continue;
    const DomainId domain = tree_->TopOf(*nodes[i]);
    if (WeightOf(domain) == 0) return std::nullopt;
    room_in[domain] = SaturatingAdd(room_in[domain], rooms[i]);
  }
  std::vector<SkewedDomain> domains;
  for (DomainId id = DomainTree::kRoot + 1; id < pods_.size(); ++id) {
    if (tree_->Parent(id) != DomainTree::kRoot || WeightOf(id) == 0) continue;
    if (WeightOf(id) != 1) return std::nullopt;
    domains.push_back({pods_[id], room_in[id]});
  }
  return RoomWithinSkew(domains, *levels_[0].max_skew);
}

std::vector<uint32_t> Balance::Rank(NodeSpan nodes) const {
  using RankKey =
      std::pair<uint32_t, FillOrder>;  // The rank so far, and the fill order at this level.
  std::vector<uint32_t> ranks(nodes.size());
  std::vector<RankKey> keys(nodes.size());
  for (size_t level = 0; level < levels_.size(); ++level) {
    absl::flat_hash_map<RankKey, uint32_t> rank_of;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const DomainId domain = tree_->PathOf(*nodes[i])[level];
      keys[i] = {ranks[i], FillOrderOf(domain, pods_[domain])};
      rank_of.try_emplace(keys[i]);
    }
    std::vector<RankKey> distinct;
    for (const auto& [key, rank] : rank_of) distinct.push_back(key);
    std::ranges::sort(distinct);
    for (uint32_t rank = 0; rank < distinct.size(); ++rank) rank_of[distinct[rank]] = rank;
    for (size_t i = 0; i < nodes.size(); ++i) ranks[i] = rank_of[keys[i]];
  }
  return ranks;
}

// Nodes rank equally if their narrowest domains are siblings with the same fill order, as most are.
// So only those that differ from the last such sibling are ranked.
void Balance::Score(NodeSpan nodes, int64_t best, std::span<int64_t> scores) const {
  struct Sibling {
    DomainId parent = 0;
    int32_t pods = -1;  // Then no node is like it.
    int64_t weight = 0;
    uint32_t sample = 0;
  };
  std::array<Sibling, 64> last;
  std::vector<const NodeInfo*> samples;
  const DomainTree& tree = *tree_;
  const std::span<const int64_t> weights = *weights_;
  const std::span<const int32_t> pods = pods_;
  const std::span<const Others> others = others_;
  // Until the samples are ranked, each score is the number of the node's sample.
  for (size_t i = 0; i < nodes.size(); ++i) {
    const DomainId domain = tree.PathOf(*nodes[i]).back();
    const DomainId parent = tree.Parent(domain);
    Sibling& sibling = last[parent % last.size()];
    // Other clusters' replicas set a zone apart from its siblings.
    const bool apart = !others.empty() && others[domain].listed();
    if (apart || sibling.parent != parent || sibling.pods != pods[domain] ||
        sibling.weight != weights[domain]) [[unlikely]] {
      sibling = {parent, apart ? -1 : pods[domain], weights[domain],
                 static_cast<uint32_t>(samples.size())};
      samples.push_back(nodes[i]);
    }
    scores[i] = sibling.sample;
  }
  std::vector<int64_t> sample_scores;
  sample_scores.reserve(samples.size());
  for (const uint32_t rank : Rank(samples)) sample_scores.push_back(best / (1 + rank));
  for (int64_t& score : scores) score = sample_scores[score];
}

}  // namespace berth::spread
