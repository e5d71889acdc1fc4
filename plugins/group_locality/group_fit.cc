#include "plugins/group_locality/group_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace berth::group {
namespace {

constexpr std::string_view kOverCap = "the namespace holds as much room for groups as it may";
constexpr std::string_view kHoldUnused =
    "the group left its last hold unused, and must wait for a new one";
// The part of the score that ranks the domains of one level.
constexpr int64_t kFinerPoints = 40;

// The group's sized members that have no node yet, other than the pod.
std::vector<Member> WaitingMembers(const CycleInput& input, const PodGroupSpec& spec) {
  std::vector<Member> waiting = input.cluster.Track<GroupMembers>().OthersOf(input.pod, spec);
  std::erase_if(waiting, [&](const Member& member) {
    return !member.spec.sized || member.spec.within != spec.within ||
           !member.pod->node_name.empty() ||
           input.cluster.FindPlacement(member.pod->uid) != nullptr;
  });
  return waiting;
}

int64_t CountOnNodes(const NodeCounts& counts) {
  int64_t total = 0;
  for (const auto& [node, count] : counts) total += node->exists() ? count : 0;
  return total;
}

const Member& Largest(std::span<const Member> members, const ClusterView& cluster) {
  return *std::ranges::max_element(members, {}, [&](const Member& member) {
    return std::tuple(RequestSize(*member.pod, cluster), member.spec.size, member.pod->key);
  });
}

}  // namespace

GroupFit::GroupFit(const CycleInput& input, const PodGroupSpec& spec, const Settings& settings,
                   Holds holds)
    : input_(input),
      spec_(spec),
      settings_(settings),
      holds_(std::move(holds)),
      network_(input.cluster, settings.levels, spec.within),
      unlabelled_(fmt::format("the node has no {} label", spec.within)),
      elsewhere_(fmt::format("the group is in another {}", spec.within)),
      no_room_(fmt::format("its {} has no room for the whole group",
                           spec.within == kWholeCluster ? "cluster" : spec.within.view())) {}

absl::StatusOr<GroupFit> GroupFit::Of(const CycleInput& input, const PodGroupSpec& spec,
                                      const Settings& settings) {
  BERTH_ASSIGN_OR_RETURN(Holds holds, Holds::Against(input, spec, settings));
  GroupFit fit(input, spec, settings, std::move(holds));
  fit.ComputeNeed();
  // Where the engine proves the room, it is counted only to score.
  if (!input.whole_group) {
    BERTH_RETURN_IF_ERROR(fit.CountRoom(
        fit.current_domain_ ? fit.network_.NodesIn(*fit.current_domain_) : input.cluster.nodes()));
  }
  return fit;
}

size_t GroupFit::AreaAt(const NodeInfo& node, size_t level) const {
  const DomainTree& tree = network_.tree();
  return level < network_.depth() ? tree.PathOf(node)[level] : tree.size() + node.index();
}

void GroupFit::CountMembers(const NodeCounts& counts) {
  for (const auto& [node, count] : counts) {
    if (!node->exists()) continue;
    for (size_t level = 0; level <= network_.depth(); ++level)
      areas_[AreaAt(*node, level)].members += count;
  }
}

void GroupFit::ComputeNeed() {
  const ClusterView& cluster = input_.cluster;
  const auto& groups = settings_.GroupsOf(cluster);
  const Group* own = groups.Find(spec_.group);
  if (!spec_.within.empty()) current_domain_ = network_.DomainOfMost(groups.WithinMembers(spec_));
  const int64_t counted = CountOnNodes(groups.SizedMembers(spec_.group));
  members_ = counted + CountOnNodes(groups.UnsizedMembers(spec_.group));
  need_ = spec_.sized ? std::max<int64_t>(spec_.size - counted, 1) : 1;
  if (input_.whole_group) return;

  starts_ = !current_domain_;
  if (spec_.sized)
    starts_ |= counted == 0 || own == nullptr || own->OutgrownBy(input_.pod, spec_, input_.cluster);
  if (starts_ && (counted == 0 || !spec_.within.empty())) ModelOnLargestMember(counted);
  if (!spec_.sized) return;
  share_ = static_cast<double>(need_ - 1) * cluster.Track<ClusterTotals>().ShareOf(*template_);
  if (!starts_ || need_ == 1 || own == nullptr || own->complete) return;
  const absl::Duration age = groups.Now() - own->since;
  if (age >= settings_.stale()) wait_ = settings_.retention() - age;
}

// A launcher or a small leader that comes first chooses the domain for its workers. Members that
// are known to be smaller than the largest are left out of the count.
void GroupFit::ModelOnLargestMember(int64_t counted) {
  const std::vector<Member> waiting = WaitingMembers(input_, spec_);
  if (waiting.empty()) return;
  const Member& largest = Largest(waiting, input_.cluster);
  const auto size_of = [&](const Pod& pod) { return RequestSize(pod, input_.cluster); };
  if (!spec_.sized || size_of(*largest.pod) > size_of(input_.pod)) {
    template_ = largest.pod.get();
    need_ = largest.spec.size - counted - (spec_.sized ? 1 : 0);
  }
  need_ -= std::ranges::count_if(
      waiting, [&](const Member& member) { return size_of(*member.pod) < size_of(*template_); });
  need_ = std::max<int64_t>(need_, 1);
}

absl::Status GroupFit::CountRoom(NodeSpan nodes) {
  const ClusterView& cluster = input_.cluster;
  const auto& groups = settings_.GroupsOf(cluster);
  const Group* own = groups.Find(spec_.group);
  areas_.resize(network_.tree().size() + cluster.node_slots());
  CountMembers(groups.SizedMembers(spec_.group));
  CountMembers(groups.UnsizedMembers(spec_.group));
  BERTH_ASSIGN_OR_RETURN(const std::vector<int64_t> rooms,
                         CountRoomPerNode({*template_, cluster, input_.evicted,
                                           input_.group_room_filters, false, input_.allocated_by},
                                          nodes, holds_.held()));
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (size_t level = 0; level <= network_.depth(); ++level)
      areas_[AreaAt(*nodes[i], level)].room += rooms[i];
  }
  for (const Group* competitor : groups.incomplete_preferred()) {
    if (competitor != own && groups.Now() < competitor->since + settings_.timeout)
      CountCompetitor(*competitor);
  }
  return absl::OkStatus();
}

// Otherwise two groups that arrive together would both choose the tightest domain.
void GroupFit::CountCompetitor(const Group& competitor) {
  const auto& totals = input_.cluster.Track<ClusterTotals>();
  const double own_share = totals.ShareOf(input_.pod);
  if (own_share == 0) return;
  const PodGroupTracker& groups = settings_.GroupsOf(input_.cluster);
  const auto missing = static_cast<double>(groups.Missing(competitor));
  const int64_t contended =
      std::llround(std::min(missing * totals.ShareOf(*competitor.largest_member) / own_share, 1e9));
  absl::flat_hash_map<size_t, int64_t> members;
  for (const auto& [node, count] : groups.SizedMembers(competitor.spec.group)) {
    for (size_t level = 0; node->exists() && level <= network_.depth(); ++level)
      members[AreaAt(*node, level)] += count;
  }
  for (const auto& [area, count] : members) {
    if (count == competitor.placed) areas_[area].contended += contended;
  }
}

Verdict GroupFit::Check(const NodeInfo& node) const {
  const std::optional<DomainId> domain = network_.DomainOf(node);
  if (!domain) return Verdict::Unresolvable(unlabelled_);
  if (current_domain_ && domain != current_domain_) return Verdict::Unresolvable(elsewhere_);
  if (!starts_) return holds_.Check(node);
  if (areas_[*domain].room < need_) return Verdict::Refused(no_room_);
  if (wait_ > absl::ZeroDuration()) return Verdict::Unresolvable(kHoldUnused);
  return holds_.IsWithinCap(share_) ? holds_.Check(node) : Verdict::Unresolvable(kOverCap);
}

Finding GroupFit::ExplainUnlabelled(const NodeInfo& node) const {
  const std::string text =
      fmt::format("{} needs the label {}, which the node lacks", kWithinKey, spec_.within);
  const Symbol near = NearMissKey(spec_.within, node.labels());
  return {text, text, near.empty() ? 1.0 : 0.0, [near] {
            if (near.empty()) return Remedies{RemoveWithinRule()};
            return Remedies{EditPod(fmt::format("set the annotation {} to {}", kWithinKey, near),
                                    Effort::kTypo,
                                    [near](Pod& pod) { pod.annotations.Set(kWithinKey, near); })};
          }};
}

Finding GroupFit::ExplainNoRoom(const NodeInfo& node, int64_t room) const {
  const std::string domain = spec_.within == kWholeCluster
                                 ? "the cluster"
                                 : fmt::format("{} {}", spec_.within, network_.NameOf(node));
  return {
      no_room_,
      fmt::format("{} has room for {} of the group's {} {}pods{}", domain, room, need_,
                  need_ < spec_.size ? "missing " : "",
                  holds_.held().empty() ? "" : ", not counting room held for other groups"),
      1 - static_cast<double>(room) / static_cast<double>(need_),
      [room, placed = spec_.size - need_, sized = spec_.size_is_annotated] {
        Remedies remedies{RemoveWithinRule()};
        if (room == 0 || !sized) return remedies;
        const Symbol size(std::to_string(placed + room));
        remedies.push_back(EditPod(
            fmt::format("run a group of {0}, and set the annotation {1} to {0}", size, kSizeKey),
            Effort::kRelax, [size](Pod& pod) { pod.annotations.Set(kSizeKey, size); }));
        return remedies;
      }};
}

Findings GroupFit::Explain(const NodeInfo& node) const {
  const std::optional<DomainId> domain = network_.DomainOf(node);
  const auto remove_rule = [] { return Remedies{RemoveWithinRule()}; };
  if (!domain) return {ExplainUnlabelled(node)};
  if (current_domain_ && domain != current_domain_) {
    return {{elsewhere_,
             fmt::format("{}, {}; this node is in {}", elsewhere_,
                         network_.NameOf(*network_.NodesIn(*current_domain_).front()),
                         network_.NameOf(node)),
             1, remove_rule}};
  }
  if (!starts_) return holds_.Explain(node);
  if (areas_[*domain].room < need_) return {ExplainNoRoom(node, areas_[*domain].room)};
  if (wait_ > absl::ZeroDuration()) {
    return {{std::string(kHoldUnused),
             fmt::format("{}, which it can have in {}", kHoldUnused,
                         absl::FormatDuration(absl::Ceil(wait_, absl::Seconds(1)))),
             1, remove_rule}};
  }
  if (holds_.IsWithinCap(share_)) return holds_.Explain(node);
  return {
      {std::string(kOverCap),
       fmt::format("the namespace's other groups hold, or lately left unused, {:.0f}% of the "
                   "cluster; this one would hold {:.0f}%, and maxHeldPercent is {:.0f}",
                   100 * holds_.namespace_share(), 100 * share_, 100 * settings_.max_held_share),
       1, remove_rule}};
}

std::vector<std::string> GroupFit::Notes() const {
  if (input_.whole_group || spec_.within == kWholeCluster) return {};
  const NodeInfo* best = nullptr;
  int64_t most = -1;
  for (const NodeInfo* node : input_.cluster.nodes()) {
    const std::optional<DomainId> domain = network_.DomainOf(*node);
    if (!domain || (current_domain_ && domain != current_domain_) || areas_[*domain].room <= most)
      continue;
    best = node;
    most = areas_[*domain].room;
  }
  if (best == nullptr) return {fmt::format("No node has the label {}.", spec_.within)};
  return {fmt::format("The group needs room for {} in one {}; {} {}, which has room for {}.", need_,
                      spec_.within, current_domain_ ? "it is confined to" : "the roomiest is",
                      network_.NameOf(*best), most)};
}

// Lower is better: the level of the smallest area around the node that takes the whole group, how
// tightly it fits, and then, for each area within it, the members and the room that are there.
void GroupFit::SortKey(const NodeInfo& node, std::span<int64_t> key) const {
  const size_t depth = network_.depth();
  const auto room_of = [](const Area& area) {
    return std::max<int64_t>(area.room - area.contended, 0);
  };
  const auto exists = [&](size_t level) {
    return level == depth || network_.tree().Labelled(network_.tree().PathOf(node)[level]);
  };
  size_t inside = depth + 1;
  for (; inside > 0; --inside) {
    const Area& area = areas_[AreaAt(node, inside - 1)];
    // A group that has a member already ignores the room that others are about to take.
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

void GroupFit::ScoreByRoom(NodeSpan nodes, std::span<int64_t> scores) const {
  int64_t most = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const std::optional<DomainId> domain = network_.DomainOf(*nodes[i]);
    scores[i] = domain ? areas_[*domain].room : 0;
    most = std::max(most, scores[i]);
  }
  for (int64_t& score : scores) score = score == most ? kMaxScore : 0;
}

absl::Status GroupFit::Score(NodeSpan nodes, std::span<int64_t> scores) const {
  if (!input_.whole_group) {
    Rank(nodes, scores);
    return absl::OkStatus();
  }
  GroupFit counted = *this;
  BERTH_RETURN_IF_ERROR(counted.CountRoom(nodes));
  counted.Rank(nodes, scores);
  return absl::OkStatus();
}

void GroupFit::Rank(NodeSpan nodes, std::span<int64_t> scores) const {
  // A launcher holds no room for its workers, so it picks the domain that has the most.
  if (!spec_.sized && starts_ && !spec_.group.name.empty()) {
    ScoreByRoom(nodes, scores);
    return;
  }
  const size_t width = 2 * network_.depth() + 4;
  std::vector<int64_t> keys(nodes.size() * width);
  const auto key = [&](size_t i) { return std::span(keys).subspan(i * width, width); };
  for (size_t i = 0; i < nodes.size(); ++i) SortKey(*nodes[i], key(i));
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
