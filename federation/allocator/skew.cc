#include "federation/allocator/skew.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "federation/allocator/nested_skew.h"

namespace berth::federation {
namespace {

// The state of one level between two draws.
struct LevelState {
  const SkewLevel* level;
  std::vector<int64_t> counts;
  int64_t least = 0;
  int64_t most = 0;

  void Refresh() {
    if (!counts.empty())
      std::tie(least, most) = std::pair(std::ranges::min(counts), std::ranges::max(counts));
  }
  int64_t CountAt(size_t cluster) const {
    const size_t domain = level->domain_of[cluster];
    return domain == SkewLevel::kNoDomain ? most
                                          : counts[domain];  // Without the label, as the fullest.
  }
  int64_t ExcessWith(size_t cluster) const {
    return std::max<int64_t>(CountAt(cluster) + 1 - least - level->rule->max_skew, 0);
  }
  // Floors may leave a skew, which the domains that are too far behind must mend first.
  bool IsBehind(size_t cluster) const { return CountAt(cluster) < most - level->rule->max_skew; }
};

class Drawing {
 public:
  Drawing(std::span<Bidder> bidders, std::span<const SkewLevel> levels) : bidders_(bidders) {
    for (const SkewLevel& level : levels) states_.push_back({&level, level.Counts(bidders)});
  }

  // Returns how many are left. With `plan`, it alone keeps the hard levels, and not at every step.
  int64_t Draw(int64_t count, NestedSkew* plan = nullptr) {
    std::vector<bool> closed(bidders_.size());
    while (count > 0) {
      const std::optional<size_t> next = Next(closed, plan == nullptr);
      if (!next) break;
      ++bidders_[*next].held;
      if (plan != nullptr && !plan->CanComplete(bidders_)) {
        --bidders_[*next].held;
        closed[*next] = true;
        continue;
      }
      for (LevelState& state : states_) {
        if (const size_t domain = state.level->domain_of[*next]; domain != SkewLevel::kNoDomain)
          ++state.counts[domain];
      }
      --count;
    }
    return count;
  }

 private:
  // Lower draws first: the hard levels that it does not mend, the soft excess, the soft ones it
  // does not mend.
  using Drawback = std::tuple<int, int64_t, int>;

  std::optional<Drawback> DrawbackOf(size_t cluster, bool keep_hard) const {
    auto [hard_unmended, soft_excess, soft_unmended] = Drawback{};
    for (const LevelState& state : states_) {
      const int64_t excess = state.ExcessWith(cluster);
      if (state.level->hard && keep_hard && excess > 0) return std::nullopt;
      if (!state.level->hard) soft_excess += excess;
      if (!state.IsBehind(cluster)) ++(state.level->hard ? hard_unmended : soft_unmended);
    }
    return Drawback{hard_unmended, soft_excess, soft_unmended};
  }

  std::optional<size_t> Next(const std::vector<bool>& closed, bool keep_hard) {
    for (LevelState& state : states_) state.Refresh();
    std::optional<size_t> best;
    Drawback least;
    for (size_t i = 0; i < bidders_.size(); ++i) {
      const std::optional<Drawback> drawback =
          bidders_[i].CanDraw() && !closed[i] ? DrawbackOf(i, keep_hard) : std::nullopt;
      if (!drawback ||
          (best && (*drawback > least ||
                    (*drawback == least && !DrawsBefore(bidders_[i], bidders_[*best])))))
        continue;
      best = i;
      least = *drawback;
    }
    return best;
  }

  std::span<Bidder> bidders_;
  std::vector<LevelState> states_;
};

int64_t HeldBy(std::span<const Bidder> bidders) {
  return std::transform_reduce(bidders.begin(), bidders.end(), int64_t{0}, std::plus(),
                               [](const Bidder& b) { return b.held; });
}

// Between two valid plans there may be no path of valid single steps: with zones 1 and 3 to a
// region, 3 and 5 replicas can be even at both levels, and 4 cannot.
void LeapOverGaps(std::span<Bidder> bidders, std::span<const Bidder> floors, int64_t total,
                  std::span<const SkewLevel> levels, NestedSkew& nested) {
  // On from where it stands, so that a larger total takes from no cluster.
  for (int64_t sum = HeldBy(bidders) + 1; sum <= total && nested.has_budget(); ++sum) {
    if (!nested.Aim(bidders, sum)) continue;
    Drawing(bidders, levels).Draw(sum - HeldBy(bidders), &nested);
    sum = total - Drawing(bidders, levels).Draw(total - sum);
  }
  // And from the start, if an early draw has shut out a better plan.
  const int64_t valid = nested.Aim(bidders, HeldBy(bidders)) ? HeldBy(bidders) : HeldBy(floors) - 1;
  for (int64_t sum = total; sum > valid && nested.has_budget(); --sum) {
    if (!nested.Aim(floors, sum)) continue;
    std::ranges::copy(floors, bidders.begin());
    Drawing(bidders, levels).Draw(sum - HeldBy(bidders), &nested);
    return;
  }
}

}  // namespace

SkewLevel::SkewLevel(const SkewRule& skew_rule, std::span<const ClusterOffer> clusters)
    : rule(&skew_rule), hard(skew_rule.hard) {
  // Clusters that share a zone are one domain, even if one of them has other zones too.
  std::map<Symbol, Symbol> merged_into;
  const auto root_of = [&](Symbol value) {
    while (merged_into.contains(value)) value = merged_into.at(value);
    return value;
  };
  std::vector<std::vector<Symbol>> values;
  values.reserve(clusters.size());
  for (const ClusterOffer& cluster : clusters) {
    const std::vector<Symbol>& own = values.emplace_back(ValuesOf(*cluster.labels, skew_rule.key));
    for (const Symbol& value : own) {
      if (root_of(value) != root_of(own[0])) merged_into.emplace(root_of(value), root_of(own[0]));
    }
  }
  std::map<Symbol, size_t> numbers;
  for (const std::vector<Symbol>& own : values) {
    domain_of.push_back(own.empty()
                            ? kNoDomain
                            : numbers.try_emplace(root_of(own[0]), numbers.size()).first->second);
  }
  domains = numbers.size();
}

std::vector<int64_t> SkewLevel::Counts(std::span<const Bidder> bidders) const {
  std::vector<int64_t> counts(domains);
  for (size_t i = 0; i < bidders.size(); ++i) {
    if (domain_of[i] != kNoDomain) counts[domain_of[i]] += bidders[i].held;
  }
  return counts;
}

int64_t SkewLevel::ExcessWith(size_t cluster, std::span<const Bidder> bidders) const {
  LevelState state{this, Counts(bidders)};
  state.Refresh();
  return state.ExcessWith(cluster);
}

int64_t ApportionWithSkew(std::span<Bidder> bidders, int64_t count,
                          std::span<const SkewLevel> levels) {
  if (levels.empty()) return Apportion(bidders, count);
  const std::vector<Bidder> floors(bidders.begin(), bidders.end());
  const int64_t total = HeldBy(bidders) + count;
  Drawing(bidders, levels).Draw(count);
  if (std::optional<NestedSkew> nested = NestedSkew::Of(levels)) {
    LeapOverGaps(bidders, floors, std::min(total, nested->MostFor(floors)), levels, *nested);
  }
  return total - HeldBy(bidders);
}

}  // namespace berth::federation
