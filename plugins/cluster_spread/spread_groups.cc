#include "plugins/cluster_spread/spread_groups.h"

namespace berth::spread {

using group::GroupOf;

SpreadGroups::RevisionKey SpreadGroups::KeyOf(const Pod& pod) {
  const Symbol& hash = pod.labels[names::kPodTemplateHash];
  if (hash.empty()) return {pod.owner.name, pod.labels[names::kControllerRevisionHash]};
  // A Deployment names each ReplicaSet after itself and the hash.
  std::string_view workload = pod.owner.name.view();
  if (workload.ends_with(hash.view())) workload.remove_suffix(hash.view().size());
  return {Symbol(workload), hash};
}

void SpreadGroups::ForEachRevision(const Pod& pod,
                                   absl::FunctionRef<void(const Revision&)> visit) const {
  const auto group = groups_.find(GroupOf(pod));
  if (group == groups_.end()) return;
  const RevisionKey own = KeyOf(pod);
  for (const auto& [key, revision] : group->second) {
    if (key.first != own.first || key.second == own.second) visit(revision);
  }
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
  ++revision.counts[&node];
  revision.pods[&pod] = &node;
}

void SpreadGroups::PodRemoved(const Pod& pod, const NodeInfo& node) {
  if (pod.deleting || !InGroup(pod)) return;
  const auto group = groups_.find(GroupOf(pod));
  const auto revision = group->second.find(KeyOf(pod));
  if (--revision->second.counts[&node] == 0) revision->second.counts.erase(&node);
  revision->second.pods.erase(&pod);
  if (revision->second.pods.empty()) group->second.erase(revision);
  if (group->second.empty()) groups_.erase(group);
}

}  // namespace berth::spread
