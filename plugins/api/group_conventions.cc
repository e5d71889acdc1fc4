#include "plugins/api/group_conventions.h"

#include <algorithm>

#include "kube/model/group_object.h"
#include "plugins/api/pod_group.h"

namespace berth::group {
namespace {

struct ConventionKeys {
  Symbol volcano{"scheduling.k8s.io/group-name"};
  Symbol coscheduling{"scheduling.x-k8s.io/pod-group"};

  Symbol lws_name{"leaderworkerset.sigs.k8s.io/name"};
  Symbol lws_group{"leaderworkerset.sigs.k8s.io/group-index"};
  Symbol lws_worker{"leaderworkerset.sigs.k8s.io/worker-index"};
  Symbol lws_size{"leaderworkerset.sigs.k8s.io/size"};
  Symbol lws_topology{"leaderworkerset.sigs.k8s.io/exclusive-topology"};

  Symbol jobset_name{"jobset.sigs.k8s.io/jobset-name"};
  Symbol jobset_set{"jobset.sigs.k8s.io/replicatedjob-name"};
  Symbol jobset_job{"jobset.sigs.k8s.io/job-index"};
  Symbol jobset_topology{"alpha.jobset.sigs.k8s.io/exclusive-topology"};

  Symbol kubeflow_name{"training.kubeflow.org/job-name"};
  Symbol kubeflow_type{"training.kubeflow.org/replica-type"};
  Symbol kubeflow_role{"training.kubeflow.org/job-role"};

  Symbol ray_cluster{"ray.io/cluster"};
  Symbol ray_type{"ray.io/node-type"};
  Symbol ray_set{"ray.io/group"};
  Symbol ray_replica{"ray.io/worker-group-replica-name"};

  Symbol kueue_group{"kueue.x-k8s.io/pod-group-name"};
  Symbol kueue_size{"kueue.x-k8s.io/pod-group-total-count"};
  Symbol kueue_workload{"kueue.x-k8s.io/workload"};
  Symbol kueue_required{"kueue.x-k8s.io/podset-required-topology"};
  Symbol kueue_preferred{"kueue.x-k8s.io/podset-preferred-topology"};
};

const ConventionKeys& Keys() {
  static const ConventionKeys kKeys;
  return kKeys;
}

Convention PodGroupConventionOf(const Pod& pod) {
  if (!pod.pod_group.empty()) return {GroupObject::kKubernetes, pod.pod_group.view()};
  if (const Symbol& name = pod.annotations[Keys().volcano]; !name.empty())
    return {GroupObject::kVolcano, name.view()};
  if (const Symbol& name = pod.labels[Keys().coscheduling]; !name.empty())
    return {GroupObject::kCoscheduling, name.view()};
  return {};
}

Convention LeaderWorkerSetConventionOf(const Pod& pod) {
  const ConventionKeys& keys = Keys();
  const Symbol& topology = pod.annotations[keys.lws_topology];
  const bool leads = pod.labels[keys.lws_worker] == "0";
  return {.source = GroupObject::kLeaderWorkerSet,
          .name = pod.labels[keys.lws_name].view(),
          .replica = pod.labels[keys.lws_group].view(),
          .size = pod.annotations[keys.lws_size],
          .within = topology,
          .goes_first = leads && !topology.empty(),
          .is_leader = leads};
}

// Under exclusive placement, JobSet's webhook rejects a Job's other pods until its first has a
// node.
Convention JobSetConventionOf(const Pod& pod) {
  const ConventionKeys& keys = Keys();
  const Symbol& topology = pod.annotations[keys.jobset_topology];
  return {.source = GroupObject::kJobSet,
          .name = pod.labels[keys.jobset_name].view(),
          .replica = topology.empty() ? "" : pod.labels[keys.jobset_job].view(),
          .set = pod.labels[keys.jobset_set],
          .within = topology,
          .goes_first = !topology.empty() && pod.annotations[names::kCompletionIndex] == "0"};
}

}  // namespace

bool Convention::IsPodGroup() const {
  return source == GroupObject::kKubernetes || source == GroupObject::kVolcano ||
         source == GroupObject::kCoscheduling;
}

Convention ConventionOf(const Pod& pod) {
  const ConventionKeys& keys = Keys();
  const Labels& labels = pod.labels;
  if (Convention named = PodGroupConventionOf(pod); !named.source.empty()) return named;
  if (labels.Has(keys.lws_group)) return LeaderWorkerSetConventionOf(pod);
  if (labels.Has(keys.jobset_name)) return JobSetConventionOf(pod);
  if (const Symbol* name = labels.Find(keys.kubeflow_name)) {
    const Symbol& type = labels[keys.kubeflow_type];
    return {.source = GroupObject::kKubeflow,
            .name = name->view(),
            .set = type.empty() ? labels[keys.kubeflow_role] : type};
  }
  // The Job that cleans up after a Ray cluster has the head's template.
  if (const Symbol* name = labels.Find(keys.ray_cluster);
      name != nullptr && labels[keys.ray_type] != "redis-cleanup")
    return {GroupObject::kRay, name->view(), labels[keys.ray_replica].view(), labels[keys.ray_set]};
  if (const Symbol* name = labels.Find(keys.kueue_group)) {
    return {.source = Convention::kKueue,
            .name = name->view(),
            .size = pod.annotations[keys.kueue_size]};
  }
  // Any Job's pods are a group if they ask to be.
  if (pod.owner.kind == "Job" &&
      (pod.annotations.Has(names::kCompletionIndex) || labels.Has(names::kCompletionIndex) ||
       pod.annotations.Has(kStartKey) || pod.annotations.Has(keys.kueue_required)))
    return {Convention::kIndexedJob, pod.owner.name.view()};
  return {};
}

const Symbol& KueueTopologyOf(const Pod& pod) { return pod.annotations[Keys().kueue_required]; }

bool IsPlacedByKueue(const Pod& pod) {
  const ConventionKeys& keys = Keys();
  return pod.annotations.Has(keys.kueue_workload) &&
         std::ranges::any_of(pod.node_selector.requirements, [&](const Requirement& selected) {
           return selected.key == names::kHostname || selected.key == KueueTopologyOf(pod) ||
                  selected.key == pod.annotations[keys.kueue_preferred];
         });
}

}  // namespace berth::group
