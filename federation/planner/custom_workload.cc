#include "federation/planner/custom_workload.h"

#include <algorithm>

#include "engine/offline/pod_kinds.h"
#include "federation/policy/manifest.h"
#include "kube/model/cluster_state.h"
#include "plugins/api/group_members.h"

namespace berth::federation {

absl::StatusOr<CustomReplica> CustomReplica::Of(std::string_view json,
                                                const std::string& count_path,
                                                const PodKinds& configured) {
  Document document;
  BERTH_ASSIGN_OR_RETURN(const Field object, document.Parse(WithCount(json, count_path, 1)));
  const CustomPods made = PodsOfCustomKind(
      {object["apiVersion"].String(), object["kind"].String(), object}, configured, {});
  BERTH_RETURN_IF_ERROR(document.status());
  if (made.unjudged) return Invalid("{}", made.unjudged->reason);
  CustomReplica replica{.pods = 0};
  for (const WorkloadPtr& set : made.workloads) {
    if (set->replicas == 0) continue;
    replica.pods += set->replicas;
    if (set->selector) replica.selectors.push_back(*set->selector);
    replica.sets.push_back(set);
  }
  if (replica.sets.empty()) return Invalid("it has no pod template");
  replica.FindLargest(ClusterState());
  return replica;
}

void CustomReplica::FindLargest(const ClusterView& claims) {
  // Where their claims are not known, the workers probably have more than their leader.
  largest = *std::ranges::max_element(sets, {}, [&](const WorkloadPtr& set) {
    const Pod& pod = *set->pod_template;
    return std::pair(group::RequestSize(pod, claims),
                     pod.resource_claims.empty() ? 0 : &set - sets.data());
  });
}

std::vector<PodPtr> CustomReplica::PodsIn(const ClusterView& cluster) const {
  std::vector<PodPtr> found;
  cluster.ForEach<Pod>([&](const Pod& pod) {
    const auto selects = [&](const LabelSelector& selector) {
      return selector.Matches(pod.labels);
    };
    if (pod.key.ns == largest->key.ns && !pod.finished && !pod.deleting &&
        std::ranges::any_of(selectors, selects))
      found.push_back(cluster.Get<Pod>(pod.key));
  });
  std::ranges::sort(found, {}, &Pod::key);
  return found;
}

}  // namespace berth::federation
