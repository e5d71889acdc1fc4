#include "plugins/cluster_spread/spread_groups.h"

namespace berth::spread {

namespace {

using group::GroupOf;

// Each is a workload and a revision.
bool CountsFor(const std::pair<Symbol, Symbol>& own, const std::pair<Symbol, Symbol>& other) {
  return other.first != own.first || other.second == own.second;
}

void AddAlongPath(const DomainTree& tree, const NodeInfo& node, int32_t count,
                  std::vector<int32_t>& pods) {
  if (!node.exists()) return;
  for (const DomainId domain : tree.PathOf(node)) pods[domain] += count;
}

}  // namespace

SpreadGroups::RevisionKey SpreadGroups::KeyOf(const Pod& pod) {
  const Symbol& hash = pod.labels[names::kPodTemplateHash];
  if (hash.empty()) return {pod.owner.name, pod.labels[names::kControllerRevisionHash]};
  // A Deployment names each ReplicaSet after itself and the hash.
  std::string_view workload = pod.owner.name.view();
  if (workload.ends_with(hash.view())) workload.remove_suffix(hash.view().size());
  return {Symbol(workload), hash};
}

std::vector<int32_t> SpreadGroups::CountFor(const Pod& pod,
                                            const std::shared_ptr<const DomainTree>& tree) const {
  constexpr size_t kMinNodesToKeep = 100;
  const auto group = groups_.find(GroupOf(pod));
  if (group == groups_.end()) return std::vector<int32_t>(tree->size());
  const RevisionKey own = KeyOf(pod);
  if (kept_ && kept_->tree == tree && kept_->group == group->first && kept_->own == own)
    return kept_->pods;
  std::vector<int32_t> pods(tree->size());
  size_t nodes = 0;
  for (const auto& [key, revision] : group->second) {
    if (!CountsFor(own, key)) continue;
    nodes += revision.counts.size();
    for (const auto& [node, count] : revision.counts)
      AddAlongPath(*tree, *node, static_cast<int32_t>(count), pods);
  }
  if (nodes >= kMinNodesToKeep) kept_ = {group->first, own, tree, pods};
  return pods;
}

void SpreadGroups::UpdateKept(const Pod& pod, const NodeInfo& node, int32_t change) {
  if (kept_ && kept_->group == GroupOf(pod) && CountsFor(kept_->own, KeyOf(pod)))
    AddAlongPath(*kept_->tree, node, change, kept_->pods);
}

void SpreadGroups::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind == Kind::kNode &&
      (before == nullptr || after == nullptr || before->labels != after->labels))
    kept_.reset();
}

const SpreadGroups::Revision* SpreadGroups::RevisionOf(const Pod& pod) const {
  const auto group = groups_.find(GroupOf(pod));
  if (group == groups_.end()) return nullptr;
  const auto revision = group->second.find(KeyOf(pod));
  return revision != group->second.end() ? &revision->second : nullptr;
}

void SpreadGroups::PodPlaced(const Pod& pod, const NodeInfo& node) {
  if (pod.deleting || !InGroup(pod)) return;
  Revision& revision = groups_[GroupOf(pod)][KeyOf(pod)];
  UpdateKept(pod, node, 1);
  ++revision.counts[&node];
  revision.pods[&pod] = &node;
}

void SpreadGroups::PodRemoved(const Pod& pod, const NodeInfo& node) {
  if (pod.deleting || !InGroup(pod)) return;
  const auto group = groups_.find(GroupOf(pod));
  const auto revision = group->second.find(KeyOf(pod));
  UpdateKept(pod, node, -1);
  if (--revision->second.counts[&node] == 0) revision->second.counts.erase(&node);
  revision->second.pods.erase(&pod);
  if (revision->second.pods.empty()) group->second.erase(revision);
  if (group->second.empty()) groups_.erase(group);
}

}  // namespace berth::spread
