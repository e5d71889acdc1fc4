#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <optional>
#include <vector>

#include "engine/offline/pod_kinds.h"
#include "engine/offline/profiles.h"
#include "kube/model/cluster_state.h"
#include "kube/model/workload.h"

namespace berth {

// All that an offline command was given: a cluster, and the manifests that are to be tried on it.
class OfflineCluster {
 public:
  OfflineCluster(Profiles profiles, absl::Time now) : profiles_(std::move(profiles)) {
    cluster_.SetTime(now);
  }

  // In input order. Of two with one name, a manifest outranks a stored object, and else the later.
  void Add(ObjectPtr object);
  void Add(CustomPods pods);
  // Says that these manifests are applied together, as one chart's are.
  void MarkRelease(std::vector<ObjectPtr> manifests) { releases_.push_back(std::move(manifests)); }
  // Call it after the last Add.
  void Finish();
  // In place of both, for a cluster that a watch keeps current: fills to_schedule() from it.
  void FindObjectsToSchedule();
  // Decides whether the cluster has the admission plugin: as `given`, or else as its pods show.
  // False if neither says, and it is then taken not to. Call it before any simulation.
  bool ResolveExtendedResourceToleration(std::optional<bool> given);

  // An API server was listed, so no kind is missing without a warning.
  void MarkLive() { is_live_ = true; }
  bool is_live() const { return is_live_; }

  ClusterState& cluster() { return cluster_; }
  const ClusterState& cluster() const { return cluster_; }
  const Profiles& profiles() const { return profiles_; }

  // The unbound pods and the workloads, in input order.
  const std::vector<ObjectPtr>& to_schedule() const { return to_schedule_; }
  // Whether the workload may differ from what its pods were made from.
  bool IsEdited(const Object& workload) const {
    return !workload.stored || replaced_.contains(&workload);
  }
  // The earlier version of an edited workload. Null if there was none.
  WorkloadPtr Replaced(const Workload& workload) const {
    const auto found = replaced_.find(&workload);
    return found != replaced_.end() ? found->second : nullptr;
  }
  // The claims, volumes and classes that are in one release with the manifest, and do not exist
  // yet.
  std::vector<ObjectPtr> NewObjectsBeside(const Object& manifest) const;
  // Those of new or changed objects. They are not in cluster(), where a name may be a real
  // workload's.
  const std::vector<WorkloadPtr>& custom_workloads() const { return custom_workloads_; }
  // A bound pod whose claims are not in the input, if there is one.
  const std::optional<ObjectKey>& pod_with_unknown_devices() const {
    return pod_with_unknown_devices_;
  }
  const std::vector<Unjudged>& unjudged() const { return unjudged_; }

 private:
  void FindChangedCustomObjects();
  void AssumeDevicesOfBoundPods();

  const Profiles profiles_;
  ClusterState cluster_;
  std::vector<ObjectPtr> to_schedule_;
  std::vector<PodPtr> bound_manifests_;
  std::vector<PodPtr> replaced_pods_;  // Stored ones, which still show what admission does.
  absl::flat_hash_map<const Object*, WorkloadPtr> replaced_;
  absl::flat_hash_set<const Object*> updates_;  // Manifests of objects that exist.
  std::vector<std::vector<ObjectPtr>> releases_;
  std::vector<CustomPods> custom_objects_;
  std::vector<WorkloadPtr> custom_workloads_;
  std::vector<Unjudged> unjudged_;
  std::optional<ObjectKey> pod_with_unknown_devices_;
  bool is_live_ = false;
};

}  // namespace berth
