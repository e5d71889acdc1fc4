#include "plugins/group_locality/prospects.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace berth::group {
namespace {

constexpr std::string_view kOverCap = "the namespace holds as much room for groups as it may";
constexpr std::string_view kLapsed =
    "the group left its last hold unused, and must wait for a new one";
// Of the score, the part that chooses among domains of one level.
constexpr int64_t kFinerPoints = 40;

// The group's waiting member that states the largest size, or null.
const Pod* LargestWaiting(const ClusterState& cluster, const Wish& wish) {
  const Pod* largest = nullptr;
  int64_t most = 0;
  cluster.ForEach<Pod>([&](const Pod& pod) {
    if (!pod.node_name.empty() || pod.deleting || pod.finished || GroupOf(pod) != wish.group)
      return;
    const Wish other = WishOf(pod).value_or(Wish{});
    if (!other.sized || other.within != wish.within || other.size < most) return;
    if (other.size == most && largest->key.name.view() < pod.key.name.view()) return;
    largest = &pod;
    most = other.size;
  });
  return largest;
}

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

void Prospects::CountMembers(const NodeCounts& counts) {
  for (const auto& [node, count] : counts) {
    if (!node->exists()) continue;
    members_ += count;
    for (size_t level = 0; level <= network_.depth(); ++level)
      areas_[AreaAt(*node, level)].members += count;
  }
}

void Prospects::Plan(const Group* own) {
  const ClusterState& cluster = input_.cluster;
  const auto& roster = cluster.Track<Roster>();
  if (!wish_.within.empty()) home_ = network_.HomeOf(roster.Confined(wish_.group));
  if (own != nullptr) CountMembers(own->members);
  const int64_t counted = members_;
  CountMembers(roster.Unsized(wish_.group));

  if (!wish_.sized) {
    starts_ = !home_;
    // A launcher that comes first chooses the domain for its workers.
    const Pod* worker =
        starts_ && !wish_.group.name.empty() ? LargestWaiting(cluster, wish_) : nullptr;
    if (worker == nullptr) return;
    model_ = worker;
    need_ = std::max<int64_t>(WishOf(*worker)->size - counted, 1);
    return;
  }
  need_ = std::max<int64_t>(wish_.size - counted, 1);
  share_ = static_cast<double>(need_ - 1) * cluster.Track<Inventory>().ShareOf(input_.pod);
  starts_ = !home_ || counted == 0 || own->OutgrownBy(input_.pod, wish_);
  if (!starts_ || need_ == 1 || own == nullptr || own->whole) return;
  const absl::Duration age = roster.Now() - own->since;
  if ((own->real || own->placed > 0) && age >= terms_.stale()) wait_ = terms_.memory() - age;
}

absl::Status Prospects::Survey() {
  const ClusterState& cluster = input_.cluster;
  const auto& roster = cluster.Track<Roster>();
  const Group* own = roster.Find(wish_.group);
  Plan(own);

  const auto at_home = home_ ? network_.NodesIn(*home_) : std::vector<const NodeInfo*>();
  const NodeSpan nodes = home_ ? NodeSpan(at_home) : cluster.nodes();
  ASSIGN_OR_RETURN(const std::vector<int64_t> rooms,
                   terms_.room.Count({*model_, cluster, input_.evicted}, nodes, holds_.kept()));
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
  if (home_ && domain != home_) return Verdict::Unresolvable(elsewhere_);
  if (!starts_) return holds_.Check(node);
  if (areas_[*domain].room < need_) return Verdict::Refused(cramped_);
  if (wait_ > absl::ZeroDuration()) return Verdict::Unresolvable(kLapsed);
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
      fmt::format("{} {} has room for {} of the group's {} {}pods{}", wish_.within,
                  network_.NameOf(node), room, need_, need_ < wish_.size ? "missing " : "",
                  holds_.kept().empty() ? "" : ", not counting room held for other groups"),
      1 - static_cast<double>(room) / static_cast<double>(need_),
      [room, placed = wish_.size - need_, sized = wish_.sized] {
        Remedies remedies{Unconfine()};
        if (room == 0 || !sized) return remedies;
        const Symbol size(std::to_string(placed + room));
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
             fmt::format("{}, {}; this node is in {}", elsewhere_,
                         network_.NameOf(*network_.NodesIn(*home_).front()), network_.NameOf(node)),
             1, unconfine}};
  }
  if (!starts_) return holds_.Explain(node);
  if (areas_[*domain].room < need_) return {ExplainCramped(node, areas_[*domain].room)};
  if (wait_ > absl::ZeroDuration()) {
    return {{std::string(kLapsed),
             fmt::format("{}, which it can have in {}", kLapsed,
                         absl::FormatDuration(absl::Ceil(wait_, absl::Seconds(1)))),
             1, unconfine}};
  }
  if (holds_.Admit(share_)) return holds_.Explain(node);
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

void Prospects::FavourRoomiest(NodeSpan nodes, std::span<int64_t> scores) const {
  int64_t most = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const std::optional<DomainId> domain = network_.DomainOf(*nodes[i]);
    scores[i] = domain ? areas_[*domain].room : 0;
    most = std::max(most, scores[i]);
  }
  for (int64_t& score : scores) score = score == most ? kMaxScore : 0;
}

void Prospects::Score(NodeSpan nodes, std::span<int64_t> scores) const {
  // Nothing is held for the pods that follow this one, so it leaves them the most room.
  if (!wish_.sized && starts_ && !wish_.group.name.empty()) {
    FavourRoomiest(nodes, scores);
    return;
  }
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
