#include "plugins/group_locality/prospects.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace berth::group {
namespace {

constexpr std::string_view kOverCap = "the namespace holds as much room for groups as it may";
// Of the score, the part that chooses among domains of one level.
constexpr int64_t kFinerPoints = 40;

}  // namespace

Prospects::Prospects(const CycleInput& input, const Wish& wish, const Terms& terms, Holds holds)
    : input_(input),
      wish_(wish),
      terms_(terms),
      holds_(std::move(holds)),
      network_(input.cluster, terms.levels, wish.within),
      areas_(network_.tree().size() + input.cluster.node_slots()),
      unlabelled_(fmt::format("the node has no {} label", wish.within)),
      elsewhere_(fmt::format("the group is in another {}", wish.within)),
      cramped_(fmt::format("its {} has no room for the whole group", wish.within)) {}

absl::StatusOr<Prospects> Prospects::Of(const CycleInput& input, const Wish& wish,
                                        const Terms& terms) {
  ASSIGN_OR_RETURN(Holds holds, Holds::Against(input, wish, terms));
  Prospects prospects(input, wish, terms, std::move(holds));
  RETURN_IF_ERROR(prospects.Survey());
  return prospects;
}

size_t Prospects::AreaAt(const NodeInfo& node, size_t level) const {
  const DomainTree& tree = network_.tree();
  return level < network_.depth() ? tree.PathOf(node)[level] : tree.size() + node.index();
}

absl::Status Prospects::Survey() {
  const ClusterState& cluster = input_.cluster;
  const auto& roster = cluster.Track<Roster>();
  const Group* own = roster.Find(wish_.group);
  if (own != nullptr && !wish_.within.empty()) home_ = network_.HomeOf(*own);
  if (own != nullptr && (home_ || wish_.within.empty())) {
    for (const auto& [node, count] : own->members) {
      if (!node->exists()) continue;
      members_ += count;
      for (size_t level = 0; level <= network_.depth(); ++level)
        areas_[AreaAt(*node, level)].members += count;
    }
  }
  need_ = std::max<int64_t>(wish_.size - members_, 1);
  share_ = static_cast<double>(need_ - 1) * cluster.Track<Inventory>().ShareOf(input_.pod);

  const auto at_home = home_ ? network_.NodesIn(*home_) : std::vector<const NodeInfo*>();
  const NodeSpan nodes = home_ ? NodeSpan(at_home) : cluster.nodes();
  ASSIGN_OR_RETURN(const std::vector<int64_t> rooms,
                   terms_.room.Count(input_, nodes, holds_.kept()));
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (size_t level = 0; level <= network_.depth(); ++level)
      areas_[AreaAt(*nodes[i], level)].room += rooms[i];
  }
  for (const Group* rival : roster.short_soft()) {
    if (rival != own && roster.Now() < rival->since + terms_.timeout) CountRival(*rival);
  }
  return absl::OkStatus();
}

// Otherwise two groups that arrive together would both choose the tightest domain.
void Prospects::CountRival(const Group& rival) {
  const auto& inventory = input_.cluster.Track<Inventory>();
  const double own_share = inventory.ShareOf(input_.pod);
  if (own_share == 0) return;
  const auto missing = static_cast<double>(input_.cluster.Track<Roster>().Missing(rival));
  const int64_t sought =
      std::llround(std::min(missing * inventory.ShareOf(*rival.shape) / own_share, 1e9));
  absl::flat_hash_map<size_t, int64_t> members;
  for (const auto& [node, count] : rival.members) {
    for (size_t level = 0; node->exists() && level <= network_.depth(); ++level)
      members[AreaAt(*node, level)] += count;
  }
  for (const auto& [area, count] : members) {
    if (count == rival.placed) areas_[area].sought += sought;
  }
}

Verdict Prospects::Check(const NodeInfo& node) const {
  const std::optional<DomainId> domain = network_.DomainOf(node);
  if (!domain) return Verdict::Unresolvable(unlabelled_);
  if (home_) return domain == home_ ? holds_.Check(node) : Verdict::Unresolvable(elsewhere_);
  if (areas_[*domain].room < need_) return Verdict::Refused(cramped_);
  return holds_.Admit(share_) ? holds_.Check(node) : Verdict::Unresolvable(kOverCap);
}

Finding Prospects::ExplainUnlabelled(const NodeInfo& node) const {
  const std::string text =
      fmt::format("{} needs the label {}, which the node lacks", kWithinKey, wish_.within);
  const Symbol near = NearMissKey(wish_.within, node.labels());
  return {text, text, near.empty() ? 1.0 : 0.0, [near] {
            if (near.empty()) return Remedies{Unconfine()};
            return Remedies{EditPod(fmt::format("set the annotation {} to {}", kWithinKey, near),
                                    Effort::kTypo,
                                    [near](Pod& pod) { pod.annotations.Set(kWithinKey, near); })};
          }};
}

Finding Prospects::ExplainCramped(const NodeInfo& node, int64_t room) const {
  return {
      cramped_,
      fmt::format("{} {} has room for {} of the group's {} pods{}", wish_.within,
                  network_.NameOf(node), room, need_,
                  holds_.kept().empty() ? "" : ", not counting room held for other groups"),
      1 - static_cast<double>(room) / static_cast<double>(need_), [room] {
        Remedies remedies{Unconfine()};
        if (room == 0) return remedies;
        const Symbol size(std::to_string(room));
        remedies.push_back(EditPod(
            fmt::format("run a group of {0}, and set the annotation {1} to {0}", size, kSizeKey),
            Effort::kChangeCluster, [size](Pod& pod) { pod.annotations.Set(kSizeKey, size); }));
        return remedies;
      }};
}

Findings Prospects::Explain(const NodeInfo& node) const {
  const std::optional<DomainId> domain = network_.DomainOf(node);
  const auto unconfine = [] { return Remedies{Unconfine()}; };
  if (!domain) return {ExplainUnlabelled(node)};
  if (home_ && domain != home_) {
    return {{elsewhere_,
             fmt::format("{}; this node is in {}, and {} of the group's {} pods are not",
                         elsewhere_, network_.NameOf(node), areas_[*home_].members, wish_.size),
             1, unconfine}};
  }
  if (!home_ && areas_[*domain].room < need_) return {ExplainCramped(node, areas_[*domain].room)};
  if (home_ || holds_.Admit(share_)) return holds_.Explain(node);
  return {{std::string(kOverCap),
           fmt::format("the namespace's other groups hold, or lately left unused, {:.0f}% of the "
                       "cluster; this one would hold {:.0f}%, and maxHeldPercent is {:.0f}",
                       100 * holds_.namespace_share(), 100 * share_, 100 * terms_.most_held),
           1, unconfine}};
}

std::vector<std::string> Prospects::Notes() const {
  const NodeInfo* best = nullptr;
  int64_t most = -1;
  for (const NodeInfo* node : input_.cluster.nodes()) {
    const std::optional<DomainId> domain = network_.DomainOf(*node);
    if (!domain || (home_ && domain != home_) || areas_[*domain].room <= most) continue;
    best = node;
    most = areas_[*domain].room;
  }
  if (best == nullptr) return {fmt::format("No node has the label {}.", wish_.within)};
  return {fmt::format("The group needs room for {} in one {}; {} {}, which has room for {}.", need_,
                      wish_.within, home_ ? "it is confined to" : "the roomiest is",
                      network_.NameOf(*best), most)};
}

// Lower is better: the level of the smallest area around the node that takes the whole group, how
// tightly it fits, and then, for each area within it, the members and the room that are there.
void Prospects::Standing(const NodeInfo& node, std::span<int64_t> key) const {
  const size_t depth = network_.depth();
  const auto room_of = [](const Area& area) {
    return std::max<int64_t>(area.room - area.sought, 0);
  };
  const auto exists = [&](size_t level) {
    return level == depth || network_.tree().Labelled(network_.tree().PathOf(node)[level]);
  };
  size_t inside = depth + 1;
  for (; inside > 0; --inside) {
    const Area& area = areas_[AreaAt(node, inside - 1)];
    // A group that has begun does not give way to a rival.
    const int64_t room = members_ > 0 ? area.room : room_of(area);
    if (!exists(inside - 1) || area.members != members_ || room < need_) continue;
    key[1] = room;
    break;
  }
  key[0] = -static_cast<int64_t>(inside);
  for (size_t level = inside; level <= depth; ++level) {
    if (!exists(level)) continue;
    const Area& area = areas_[AreaAt(node, level)];
    key[2 + 2 * level] = -area.members;
    key[3 + 2 * level] = -std::min(room_of(area), need_);
  }
}

void Prospects::Score(NodeSpan nodes, std::span<int64_t> scores) const {
  const size_t width = 2 * network_.depth() + 4;
  std::vector<int64_t> keys(nodes.size() * width);
  const auto key = [&](size_t i) { return std::span(keys).subspan(i * width, width); };
  for (size_t i = 0; i < nodes.size(); ++i) Standing(*nodes[i], key(i));
  std::vector<size_t> order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::ranges::lexicographical_compare, key);

  int64_t tier = 0;
  int64_t rank = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    if (i > 0 && key(order[i])[0] != key(order[i - 1])[0]) {
      ++tier;
      rank = 0;
    } else if (i > 0 && !std::ranges::equal(key(order[i]), key(order[i - 1]))) {
      ++rank;
    }
    scores[order[i]] = (kMaxScore - kFinerPoints + kFinerPoints / (1 + rank)) / (1 + 2 * tier);
  }
}

}  // namespace berth::group
