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

struct Terms {
  bool heed_taints = true;    // Of those that only make a cluster less preferred.
  std::vector<int64_t> kept;  // By cluster: so many stay, whatever else is said of it.
};

// One division, step by step. The clusters are in name order.
class Allocation {
 public:
  Allocation(const Placement& placement, const Subject& subject, int64_t total,
             std::span<const ClusterFacts> clusters, const Terms& terms)
      : placement_(placement),
        subject_(subject),
        total_(total),
        clusters_(clusters),
        terms_(terms) {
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
      BERTH_RETURN_IF_ERROR(Divide());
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
      std::string& reason = plan_.clusters[i].reason;
      if (reason.empty() && has_list && shares_[i] == nullptr)
        reason = "not in the list of clusters";
      if (reason.empty() && clusters_[i].member->cordoned && clusters_[i].current == 0)
        reason = "it is cordoned";
      if (reason.empty() || terms_.kept[i] > 0) AddOffer(i, /*may_grow=*/reason.empty());
    }
  }

  void AddOffer(size_t i, bool may_grow) {
    const ClusterFacts& facts = clusters_[i];
    const Member& member = *facts.member;
    const int64_t kept = terms_.kept[i];
    const Share unlisted{.weight = 1};
    const Share& share = shares_[i] != nullptr ? *shares_[i] : unlisted;
    int64_t room = facts.pinned ? facts.current : facts.capacity.value_or(kMostReplicas);
    if (member.cordoned || !may_grow) room = std::min(room, facts.current);
    const int64_t ceiling =
        std::max(kept, std::min({share.max.value_or(kMostReplicas), room, kMostReplicas}));
    const int64_t floor = facts.pinned ? ceiling : std::clamp(share.min, kept, ceiling);
    offers_.push_back({member.name, &member.labels, share.weight.value_or(0),
                       TierOf(placement_, subject_, member, terms_.heed_taints), facts.capacity,
                       facts.load, facts.current, floor, ceiling, TieBreak(member.name), kept});
    if (!subject_.indivisible || placement_.duplicated || ceiling >= total_) return;
    plan_.clusters[i].reason = WhyNotWhole(offers_.back());
    offers_.pop_back();
  }

  std::string WhyNotWhole(const ClusterOffer& offer) const {
    return fmt::format("room for {} of the {} that must run together: {}", offer.ceiling, total_,
                       WhyAtCeiling(offer, offer.ceiling));
  }

  // Empty if the cluster is below its ceiling.
  std::string WhyAtCeiling(const ClusterOffer& offer, int64_t held) const {
    if (held < offer.ceiling) return "";
    const Share* share = ShareOf(offer);
    if (share != nullptr && share->max == offer.ceiling) return "maxReplicas";
    const ClusterFacts& facts = clusters_[IndexOf(offer.name)];
    if (offer.capacity == offer.ceiling) return facts.why_full();
    return facts.member->cordoned ? "it is cordoned" : "";
  }

  void Duplicate() {
    int64_t first_tier = kLastTier;
    for (const ClusterOffer& offer : offers_) {
      // One that is offered only for what it keeps shuts no other out.
      if (RowOf(offer.name).reason.empty()) first_tier = std::min(first_tier, offer.tier);
    }
    for (const ClusterOffer& offer : offers_) {
      Plan::Cluster& row = RowOf(offer.name);
      const int64_t wanted = Placement::FullCopyIn(ShareOf(offer), total_);
      if (offer.tier != first_tier && offer.kept == 0) {
        row.reason = "other clusters are preferred";
        continue;
      }
      row.replicas = std::min(wanted, offer.ceiling);
      row.reason = row.replicas == total_ ? "a full copy" : WhyAtCeiling(offer, row.replicas);
      if (subject_.indivisible && row.replicas < total_)
        std::tie(row.replicas, row.reason) = std::pair(0, WhyNotWhole(offer));
      plan_.unplaced += wanted - row.replicas;
    }
  }

  enum class Lowered : uint8_t { kNo, kToFloors, kToCurrent };

  Lowered SetBounds(std::vector<ClusterOffer>& bounds) const {
    int64_t floors = 0;
    int64_t unmoving = 0;
    int64_t kept = 0;
    for (const ClusterOffer& offer : bounds) {
      floors += offer.floor;
      unmoving += offer.kept;
    }
    if (unmoving > total_) {
      for (ClusterOffer& offer : bounds)
        std::tie(offer.floor, offer.ceiling) = std::pair(0, offer.kept);
      return Lowered::kToCurrent;
    }
    if (floors > total_) {
      for (ClusterOffer& offer : bounds) offer.ceiling = std::exchange(offer.floor, offer.kept);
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
    BERTH_ASSIGN_OR_RETURN(
        const std::vector<ClusterWeight> standings,
        Within("strategy " + choice.name, choice.strategy->Weigh(bounds, total_)));
    if (standings.size() != bounds.size() ||
        std::ranges::any_of(standings, [](const ClusterWeight& s) { return s.weight < 0; })) {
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
    BERTH_ASSIGN_OR_RETURN(std::vector<Bidder> bidders, BiddersFor(bounds, lowered));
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
    return placement_.strategy.strategy->UsesListedWeights()
               ? fmt::format("its share at weight {}", bidder.weight)
               : "its share by " + placement_.strategy.name;
  }

  bool IsAMinimumUnmet() {
    const auto too_few_groups = [&](const GroupRule& rule) {
      std::set<Symbol> used;
      for (const ClusterOffer& offer : offers_) {
        if (RowOf(offer.name).replicas == 0) continue;
        for (const Symbol& value : ValuesOf(*offer.labels, rule.key)) used.insert(value);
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
      const bool gone = clusters_[i].lost && !clusters_[i].has_data;
      bidders.push_back({std::max<int64_t>(weight, 1), 0, gone ? 0 : clusters_[i].current,
                         weight > 0 ? 0 : kLastTier, TieBreak(plan_.clusters[i].name)});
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
  const std::span<const ClusterFacts> clusters_;
  const Terms& terms_;
  std::vector<const Share*> shares_;  // By cluster.
  std::vector<ClusterOffer> offers_;  // The eligible, with their first bounds.
  Plan plan_;
};

// Two things keep replicas from moving. Each is weighed against the plan that ignores it.
absl::StatusOr<Plan> AllocateKeeping(const Placement& placement, const Subject& subject,
                                     int64_t total, std::span<const ClusterFacts> clusters) {
  Terms terms{.kept = std::vector<int64_t>(clusters.size())};
  const auto allocate = [&](const Terms& given) {
    return Allocation(placement, subject, total, clusters, given).Run();
  };
  // PreferNoSchedule steers new replicas, and takes none away.
  const auto runs_under_taint = [&](const ClusterFacts& facts) {
    return facts.current > 0 && CountUntoleratedTaints(placement, *facts.member) > 0;
  };
  if (std::ranges::any_of(clusters, runs_under_taint)) {
    BERTH_ASSIGN_OR_RETURN(const Plan untainted,
                           allocate({.heed_taints = false, .kept = terms.kept}));
    for (size_t i = 0; i < clusters.size() && untainted.phase != Phase::kNoSchedule; ++i) {
      if (runs_under_taint(clusters[i]))
        terms.kept[i] = std::min(clusters[i].current, untainted.clusters[i].replicas);
    }
  }
  BERTH_ASSIGN_OR_RETURN(Plan free, allocate(terms));

  bool leaves_data = false;
  for (size_t i = 0; i < clusters.size(); ++i) {
    if (!clusters[i].has_data) continue;
    terms.kept[i] = clusters[i].current;
    leaves_data |= free.clusters[i].replicas < clusters[i].current;
  }
  if (!leaves_data || free.phase == Phase::kNoSchedule) return free;
  BERTH_ASSIGN_OR_RETURN(Plan plan, allocate(terms));
  for (size_t i = 0; i < clusters.size(); ++i) {
    Plan::Cluster& row = plan.clusters[i];
    row.held_by_data =
        clusters[i].has_data && std::min(row.replicas, row.current) > free.clusters[i].replicas;
    if (row.held_by_data) row.reason = HeldByData(free.clusters[i].reason);
  }
  return plan;
}

}  // namespace

std::string HeldByData(std::string_view against) {
  return fmt::format("its data holds it here ({})", against);
}

std::string_view PhaseName(Phase phase) {
  constexpr std::array<std::string_view, 3> kNames = {"Scheduled", "PartialSchedule", "NoSchedule"};
  return kNames[static_cast<size_t>(phase)];
}

absl::StatusOr<Plan> Allocate(const Placement& placement, const Subject& subject, int64_t total,
                              std::vector<ClusterFacts> clusters) {
  std::ranges::sort(clusters, {},
                    [](const ClusterFacts& facts) { return facts.member->name.view(); });
  if (subject.indivisible && !placement.duplicated) {
    Placement in_one = placement;
    in_one.groups = {{Symbol(kClusterLabel), 1, 1}};
    return AllocateKeeping(in_one, subject, total, clusters);
  }
  return AllocateKeeping(placement, subject, total, clusters);
}

}  // namespace berth::federation
