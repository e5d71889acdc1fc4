#include "plugins/cluster_spread/groups.h"

namespace berth::spread {

using group::GroupOf;

Groups::CohortKey Groups::KeyOf(const Pod& pod) {
  const Symbol& hash = pod.labels[names::kPodTemplateHash];
  if (hash.empty()) return {pod.owner.name, pod.labels[names::kControllerRevisionHash]};
  // A Deployment names each ReplicaSet after itself and the hash.
  std::string_view workload = pod.owner.name.view();
  if (workload.ends_with(hash.view())) workload.remove_suffix(hash.view().size());
  return {Symbol(workload), hash};
}

void Groups::ForEachCohort(const Pod& pod, absl::FunctionRef<void(const Cohort&)> visit) const {
  const auto group = groups_.find(GroupOf(pod));
  if (group == groups_.end()) return;
  const CohortKey own = KeyOf(pod);
  for (const auto& [key, cohort] : group->second) {
    if (key.first != own.first || key.second == own.second) visit(cohort);
  }
}

const Groups::Cohort* Groups::CohortOf(const Pod& pod) const {
  const auto group = groups_.find(GroupOf(pod));
  if (group == groups_.end()) return nullptr;
  const auto cohort = group->second.find(KeyOf(pod));
  return cohort != group->second.end() ? &cohort->second : nullptr;
}

void Groups::PodPlaced(const Pod& pod, const NodeInfo& node) {
  if (pod.deleting || !InGroup(pod)) return;
  Cohort& cohort = groups_[GroupOf(pod)][KeyOf(pod)];
  ++cohort.counts[&node];
  cohort.pods[&pod] = &node;
}

void Groups::PodRemoved(const Pod& pod, const NodeInfo& node) {
  if (pod.deleting || !InGroup(pod)) return;
  const auto group = groups_.find(GroupOf(pod));
  const auto cohort = group->second.find(KeyOf(pod));
  if (--cohort->second.counts[&node] == 0) cohort->second.counts.erase(&node);
  cohort->second.pods.erase(&pod);
  if (cohort->second.pods.empty()) group->second.erase(cohort);
  if (group->second.empty()) groups_.erase(group);
}

}  // namespace berth::spread
