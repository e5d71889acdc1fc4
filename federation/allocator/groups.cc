#include "federation/allocator/groups.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace berth::federation {
namespace {

// Of one cluster, or of a group of them.
struct Merit {
  bool has_floor = false;
  int64_t tier = kMaxAmount;
  bool holds = false;
  int64_t room = 0;
  int64_t weight = 0;
  uint64_t tie_break = 0;
  std::vector<ClusterOffer*> clusters;

  void Add(ClusterOffer& offer, const Placement& placement) {
    const bool draws = offer.listed_weight > 0 || placement.duplicated ||
                       !placement.strategy.strategy->UsesListedWeights();
    has_floor = has_floor || offer.floor > 0;
    tier = std::min(tier, offer.tier);
    holds = holds || offer.current > 0;
    room += draws ? offer.ceiling : offer.floor;
    weight = SaturatingAdd(weight, offer.listed_weight);
    tie_break = std::max(tie_break, offer.tie_break);
    clusters.push_back(&offer);
  }

  // The best first.
  auto Key(bool favour_holders) const {
    return std::tuple(room == 0, !has_floor, tier, favour_holders && !holds, -room, -weight,
                      tie_break);
  }
};

// Those that hold replicas keep their place, unless the total then does not fit and they may move.
std::vector<Merit> RankGroups(const Placement& placement, const GroupRule& rule, int64_t total,
                              std::vector<ClusterOffer>& offers) {
  std::map<Symbol, Merit> by_value;
  for (ClusterOffer& offer : offers) {
    for (const Symbol& value : ValuesOf(*offer.labels, rule.key))
      by_value[value].Add(offer, placement);
  }
  std::vector<Merit> groups;
  groups.reserve(by_value.size());
  for (auto& [value, group] : by_value) groups.push_back(std::move(group));
  for (const bool favour_holders : {true, false}) {
    std::ranges::sort(groups, {}, [&](const Merit& group) { return group.Key(favour_holders); });
    int64_t room = 0;
    for (int64_t i = 0; i < std::min(std::ssize(groups), rule.max.value_or(kMaxAmount)); ++i)
      room += groups[i].room;
    if (room >= total || !placement.rebalance) break;
  }
  return groups;
}

void GiveFloor(const Placement& placement, const Merit& group) {
  if (group.has_floor || group.room == 0) return;
  std::ranges::min(group.clusters, {}, [&](ClusterOffer* offer) {
    Merit alone;
    alone.Add(*offer, placement);
    return alone.Key(/*favour_holders=*/true);
  })->floor = 1;
}

}  // namespace

void ChooseGroups(const Placement& placement, int64_t total, std::vector<ClusterOffer>& offers,
                  absl::FunctionRef<void(const Symbol&, std::string)> dropped) {
  // Wider groups first, so that the choice of clusters cannot leave one of them out.
  std::multimap<bool, const GroupRule*> ordered;
  for (const GroupRule& rule : placement.groups) ordered.emplace(rule.key == kClusterLabel, &rule);
  for (const auto& [by_cluster, rule] : ordered) {
    const std::vector<Merit> groups = RankGroups(placement, *rule, total, offers);
    const int64_t used = std::min(std::ssize(groups), rule->max.value_or(kMaxAmount));
    std::set<Symbol> chosen;
    for (int64_t i = 0; i < used; ++i) {
      for (const ClusterOffer* offer : groups[i].clusters) chosen.insert(offer->name);
      if (total > 0 && rule->min > 0 && i < rule->max.value_or(rule->min))
        GiveFloor(placement, groups[i]);
    }
    std::erase_if(offers, [&](const ClusterOffer& offer) {
      if (offer.kept > 0 || chosen.contains(offer.name)) return false;
      dropped(offer.name, fmt::format("maxGroups {} by {}", *rule->max, rule->key));
      return true;
    });
  }
}

}  // namespace berth::federation
