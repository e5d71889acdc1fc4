#include "federation/allocator/allocate.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "federation/allocator/groups.h"
#include "federation/allocator/skew.h"

namespace berth::federation {
namespace {

constexpr int64_t kLastTier = kMaxAmount;

// One division, step by step.
class Allocation {
 public:
  Allocation(const Placement& placement, const Subject& subject, int64_t total,
             std::vector<ClusterFacts> clusters)
      : placement_(placement), subject_(subject), total_(total), clusters_(std::move(clusters)) {
    std::ranges::sort(clusters_, {},
                      [](const ClusterFacts& facts) { return facts.member->name.view(); });
    plan_.clusters.reserve(clusters_.size());
    for (const ClusterFacts& facts : clusters_)
      plan_.clusters.push_back({facts.member->name, facts.current});
  }

  absl::StatusOr<Plan> Run() && {
    FindEligible();
    ChooseGroups(placement_, total_, offers_,
                 [&](const Symbol& name, std::string why) { RowOf(name).reason = std::move(why); });
    if (placement_.duplicated) {
      Duplicate();
    } else {
      RETURN_IF_ERROR(Divide());
    }
    const auto below_minimum = [&](const ClusterOffer& offer) {
      return offer.ceiling < MinimumOf(offer);
    };
    if (total_ > 0 && (Placed() == 0 || std::ranges::all_of(offers_, below_minimum))) {
      KeepWhatRuns();
    } else if (plan_.unplaced > 0 || IsAMinimumUnmet()) {
      plan_.phase = Phase::kPartialSchedule;
    }
    return std::move(plan_);
  }

 private:
  size_t IndexOf(const Symbol& name) const {
    return std::ranges::lower_bound(plan_.clusters, name, {}, &Plan::Cluster::name) -
           plan_.clusters.begin();
  }
  Plan::Cluster& RowOf(const Symbol& name) { return plan_.clusters[IndexOf(name)]; }
  const Share* ShareOf(const ClusterOffer& offer) const { return shares_[IndexOf(offer.name)]; }
  int64_t MinimumOf(const ClusterOffer& offer) const {
    return ShareOf(offer) != nullptr ? ShareOf(offer)->min : 0;
  }
  uint64_t TieBreak(const Symbol& cluster) const {
    return StableHash(fmt::format("{}/{}/{}.", subject_.key.ns, subject_.key.name, cluster));
  }

  int64_t Placed() const {
    int64_t sum = 0;
    for (const Plan::Cluster& row : plan_.clusters) sum += row.replicas;
    return sum;
  }

  void FindEligible() {
    bool any_listed = false;
    for (size_t i = 0; i < clusters_.size(); ++i) {
      const Member& member = *clusters_[i].member;
      plan_.clusters[i].reason =
          clusters_[i].lost ? "lost" : WhyBarred(placement_, subject_, member);
      shares_.push_back(placement_.ShareOf(member));
      any_listed = any_listed || (shares_[i] != nullptr && plan_.clusters[i].reason.empty());
    }
    const bool has_list =
        !placement_.shares.empty() && (any_listed || !placement_.equal_if_none_listed);
    for (size_t i = 0; i < clusters_.size(); ++i) {
      const ClusterFacts& facts = clusters_[i];
      std::string& reason = plan_.clusters[i].reason;
      if (reason.empty() && has_list && shares_[i] == nullptr)
        reason = "not in the list of clusters";
      if (!reason.empty()) continue;
      const Share unlisted{.weight = 1};
      const Share& share = shares_[i] != nullptr ? *shares_[i] : unlisted;
      const int64_t room = facts.pinned ? facts.current : facts.capacity.value_or(kMostReplicas);
      const int64_t ceiling = std::min({share.max.value_or(kMostReplicas), room, kMostReplicas});
      const int64_t floor = facts.pinned ? ceiling : std::min(share.min, ceiling);
      offers_.push_back({facts.member->name, &facts.member->labels, share.weight.value_or(0),
                         TierOf(placement_, subject_, *facts.member), facts.capacity, facts.load,
                         facts.current, floor, ceiling, TieBreak(facts.member->name)});
    }
  }

  // Empty if the cluster is below its ceiling.
  std::string WhyAtCeiling(const ClusterOffer& offer, int64_t held) const {
    if (held < offer.ceiling) return "";
    const Share* share = ShareOf(offer);
    if (share != nullptr && share->max == offer.ceiling) return "maxReplicas";
    return offer.capacity == offer.ceiling ? clusters_[IndexOf(offer.name)].why_full() : "";
  }

  void Duplicate() {
    const int64_t first_tier =
        offers_.empty() ? 0 : std::ranges::min(offers_, {}, &ClusterOffer::tier).tier;
    for (const ClusterOffer& offer : offers_) {
      Plan::Cluster& row = RowOf(offer.name);
      const Share* share = ShareOf(offer);
      const int64_t wanted =
          std::min(total_, share != nullptr ? share->max.value_or(total_) : total_);
      if (offer.tier != first_tier) {
        row.reason = "other clusters are preferred";
        continue;
      }
      row.replicas = std::min(wanted, offer.ceiling);
      row.reason = row.replicas == total_ ? "a full copy" : WhyAtCeiling(offer, row.replicas);
      plan_.unplaced += wanted - row.replicas;
    }
  }

  enum class Lowered : uint8_t { kNo, kToFloors, kToCurrent };

  Lowered SetBounds(std::vector<ClusterOffer>& bounds) const {
    int64_t floors = 0;
    int64_t kept = 0;
    for (const ClusterOffer& offer : bounds) floors += offer.floor;
    if (floors > total_) {
      for (ClusterOffer& offer : bounds) offer.ceiling = std::exchange(offer.floor, 0);
    }
    const auto kept_of = [](const ClusterOffer& offer) {
      return std::clamp(offer.current, offer.floor, offer.ceiling);
    };
    if (!placement_.rebalance) {
      for (const ClusterOffer& offer : bounds) kept += kept_of(offer);
      for (ClusterOffer& offer : bounds)
        (kept <= total_ ? offer.floor : offer.ceiling) = kept_of(offer);
    }
    if (kept > total_) return Lowered::kToCurrent;
    return floors > total_ ? Lowered::kToFloors : Lowered::kNo;
  }

  absl::StatusOr<std::vector<Bidder>> BiddersFor(std::span<const ClusterOffer> bounds,
                                                 Lowered lowered) const {
    const StrategyChoice& choice = placement_.strategy;
    ASSIGN_OR_RETURN(const std::vector<Standing> standings,
                     Within("strategy " + choice.name, choice.strategy->Weigh(bounds, total_)));
    if (standings.size() != bounds.size() ||
        std::ranges::any_of(standings, [](const Standing& s) { return s.weight < 0; })) {
      return Invalid("strategy {} must give each cluster one weight of 0 or more", choice.name);
    }
    std::vector<Bidder> bidders(bounds.size());
    for (size_t i = 0; i < bounds.size(); ++i) {
      bidders[i] = {standings[i].weight, bounds[i].floor, bounds[i].ceiling,
                    bounds[i].tier << 16 | standings[i].rank, bounds[i].tie_break};
      if (bidders[i].weight == 0 && lowered != Lowered::kNo)
        std::tie(bidders[i].weight, bidders[i].tier) = std::pair(1, kLastTier);
    }
    return bidders;
  }

  absl::Status Divide() {
    if (!placement_.skews.empty() && total_ > kMostSpreadReplicas) {
      return Invalid("{} replicas are too many for topologySpreadConstraints; the limit is {}",
                     total_, kMostSpreadReplicas);
    }
    std::vector<ClusterOffer> bounds = offers_;
    const Lowered lowered = SetBounds(bounds);
    ASSIGN_OR_RETURN(std::vector<Bidder> bidders, BiddersFor(bounds, lowered));
    std::vector<SkewLevel> levels;
    for (const SkewRule& rule : placement_.skews) {
      // Scaling down without rebalance cannot mend a skew that is there, and must not stop more for
      // it.
      levels.emplace_back(rule, bounds).hard = rule.hard && lowered != Lowered::kToCurrent;
    }
    int64_t count = total_;
    for (const Bidder& bidder : bidders) count -= bidder.held;
    plan_.unplaced = ApportionWithSkew(bidders, count, levels);

    int64_t open_tier = kLastTier;
    for (const Bidder& bidder : bidders) {
      if (bidder.CanDraw()) open_tier = std::min(open_tier, bidder.tier);
    }
    for (size_t i = 0; i < bidders.size(); ++i) {
      Plan::Cluster& row = RowOf(offers_[i].name);
      row.replicas = bidders[i].held;
      row.reason = WhyAtCeiling(offers_[i], row.replicas);
      if (row.reason.empty()) row.reason = WhyNotDrawn(i, bidders, levels, lowered, open_tier);
    }
    return absl::OkStatus();
  }

  std::string WhyNotDrawn(size_t i, std::span<const Bidder> bidders,
                          std::span<const SkewLevel> levels, Lowered lowered,
                          int64_t open_tier) const {
    const Bidder& bidder = bidders[i];
    if (total_ == 0) return "the total is 0";
    if (bidder.weight == 0) return "weight 0";
    for (const SkewLevel& level : levels) {
      if (level.ExcessWith(i, bidders) > 0)
        return fmt::format("maxSkew {} over {}", level.rule->max_skew, level.rule->key);
    }
    if (lowered != Lowered::kNo)
      return lowered == Lowered::kToFloors ? "the minimums exceed the total"
                                           : "scaled down where it runs; rebalance is off";
    if (bidder.tier > open_tier) return "other clusters are preferred";
    if (!placement_.rebalance && bidder.held > 0 && bidder.held == offers_[i].current)
      return "keeps what it runs; rebalance is off";
    return placement_.strategy.strategy->HeedsListedWeights()
               ? fmt::format("its share at weight {}", bidder.weight)
               : "its share by " + placement_.strategy.name;
  }

  bool IsAMinimumUnmet() {
    const auto too_few_groups = [&](const GroupRule& rule) {
      std::set<Symbol> used;
      for (const ClusterOffer& offer : offers_) {
        if (RowOf(offer.name).replicas > 0) used.insert((*offer.labels)[rule.key]);
      }
      return total_ > 0 && std::ssize(used) < rule.min;
    };
    return std::ranges::any_of(offers_,
                               [&](const ClusterOffer& offer) {
                                 return RowOf(offer.name).replicas < MinimumOf(offer);
                               }) ||
           std::ranges::any_of(placement_.groups, too_few_groups);
  }

  // A policy that can place nothing starts nothing, and stops no more than the total calls for.
  void KeepWhatRuns() {
    plan_.phase = Phase::kNoSchedule;
    std::vector<Bidder> bidders;
    for (size_t i = 0; i < clusters_.size(); ++i) {
      const int64_t weight = shares_[i] != nullptr
                                 ? shares_[i]->weight.value_or(0)
                                 : static_cast<int64_t>(placement_.shares.empty());
      bidders.push_back({std::max<int64_t>(weight, 1), 0,
                         clusters_[i].lost ? 0 : clusters_[i].current, weight > 0 ? 0 : kLastTier,
                         TieBreak(plan_.clusters[i].name)});
    }
    for (const ClusterOffer& offer : offers_) {
      if (offer.ceiling < MinimumOf(offer))
        RowOf(offer.name).reason =
            fmt::format("room for {} is below minReplicas {}: {}", offer.ceiling, MinimumOf(offer),
                        WhyAtCeiling(offer, offer.ceiling));
    }
    const bool copies = placement_.duplicated;
    if (!copies) Apportion(bidders, total_);
    for (size_t i = 0; i < bidders.size(); ++i)
      plan_.clusters[i].replicas = copies ? std::min(bidders[i].ceiling, total_) : bidders[i].held;
    plan_.unplaced = std::max<int64_t>(total_ - Placed(), 0);
  }

  const Placement& placement_;
  const Subject& subject_;
  const int64_t total_;
  std::vector<ClusterFacts> clusters_;
  std::vector<const Share*> shares_;  // By cluster.
  std::vector<ClusterOffer> offers_;  // The eligible, with their first bounds.
  Plan plan_;
};

}  // namespace

std::string_view PhaseName(Phase phase) {
  constexpr std::array<std::string_view, 3> kNames = {"Scheduled", "PartialSchedule", "NoSchedule"};
  return kNames[static_cast<size_t>(phase)];
}

absl::StatusOr<Plan> Allocate(const Placement& placement, const Subject& subject, int64_t total,
                              std::vector<ClusterFacts> clusters) {
  if (subject.indivisible && !placement.duplicated) {
    Placement in_one = placement;
    in_one.groups = {{Symbol(kClusterLabel), 1, 1}};
    return Allocation(in_one, subject, total, std::move(clusters)).Run();
  }
  return Allocation(placement, subject, total, std::move(clusters)).Run();
}

}  // namespace berth::federation
