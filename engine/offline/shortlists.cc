#include "engine/offline/shortlists.h"

#include <algorithm>

namespace berth {
namespace {

constexpr size_t kMostShortlists = 32;
constexpr int32_t kUnlisted = -1;

}  // namespace

Shortlists::Shortlists(const ClusterState& cluster)
    : cluster_(cluster), tie_breaks_(cluster.node_slots()) {
  std::vector<const NodeInfo*> by_name(cluster.nodes().begin(), cluster.nodes().end());
  std::ranges::sort(by_name, std::greater(), &NodeInfo::name);
  for (size_t i = 0; i < by_name.size(); ++i)
    tie_breaks_[by_name[i]->index()] = static_cast<int64_t>(i);
}

absl::Status Shortlists::Judge(std::vector<const NodeInfo*> nodes, Cycle& cycle, Shortlist& list) {
  for (const NodeInfo* node : nodes) {
    int32_t& position = list.positions[node->index()];
    if (position == kUnlisted) continue;
    list.nodes[position] = list.nodes.back();
    list.positions[list.nodes.back()->index()] = position;
    list.nodes.pop_back();
    position = kUnlisted;
  }
  cycle.Sift(nodes, Cycle::Part::kLocal);
  ASSIGN_OR_RETURN(const std::vector<int64_t> scores, cycle.Score(nodes, Cycle::Part::kLocal));
  for (size_t i = 0; i < nodes.size(); ++i) {
    list.scores[nodes[i]->index()] = scores[i];
    int32_t& position = list.positions[nodes[i]->index()];
    if (position != kUnlisted) continue;
    position = static_cast<int32_t>(list.nodes.size());
    list.nodes.push_back(nodes[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<const Shortlists::Shortlist*> Shortlists::Refresh(const Profile& profile,
                                                                 const Pod& pod, Cycle& cycle) {
  const std::vector<bool> local_stages = cycle.LocalStages();
  const auto known = std::ranges::find_if(lists_, [&](const Shortlist& list) {
    return list.profile == &profile && list.local_stages == local_stages && list.spec == pod.spec();
  });
  if (known != lists_.end()) {
    const NodeSpan changed =
        NodeSpan(changed_).subspan(std::exchange(known->changes_seen, changed_.size()));
    RETURN_IF_ERROR(Judge({changed.begin(), changed.end()}, cycle, *known));
    return &*known;
  }
  if (lists_.size() == kMostShortlists)
    lists_.erase(std::ranges::min_element(lists_, {}, &Shortlist::changes_seen));
  const size_t slots = cluster_.node_slots();
  Shortlist& list = lists_.emplace_front(Shortlist{.profile = &profile,
                                                   .local_stages = local_stages,
                                                   .spec = pod.spec(),
                                                   .changes_seen = changed_.size(),
                                                   .positions = std::vector(slots, kUnlisted),
                                                   .scores = std::vector<int64_t>(slots)});
  RETURN_IF_ERROR(Judge({cluster_.nodes().begin(), cluster_.nodes().end()}, cycle, list));
  return &list;
}

const NodeInfo* Shortlists::Choose(const Profile& profile, const Pod& pod) {
  const absl::StatusOr<const NodeInfo*> node = TryToChoose(profile, pod);
  if (!node.ok()) Clear();
  return node.value_or(nullptr);
}

absl::StatusOr<const NodeInfo*> Shortlists::TryToChoose(const Profile& profile, const Pod& pod) {
  Cycle cycle = Cycle::Prepare(profile, {pod, cluster_});
  ASSIGN_OR_RETURN(const Shortlist* list, Refresh(profile, pod, cycle));
  std::vector<const NodeInfo*> nodes = list->nodes;
  cycle.Sift(nodes, Cycle::Part::kRest);
  if (nodes.size() < 2) return nodes.empty() ? nullptr : nodes.front();
  ASSIGN_OR_RETURN(const std::vector<int64_t> scores, cycle.Score(nodes, Cycle::Part::kRest));
  const NodeInfo* best = nullptr;
  int64_t highest = -1;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const NodeIndex index = nodes[i]->index();
    // One number, so that the many ties cost no branch.
    const int64_t merit = (scores[i] + list->scores[index]) << 32 | tie_breaks_[index];
    if (merit > highest) std::tie(best, highest) = std::pair(nodes[i], merit);
  }
  return best;
}

}  // namespace berth
