#pragma once

#include <string>
#include <vector>

#include "engine/profile.h"
#include "kube/model/workload.h"

namespace berth::federation {

// The pods of one replica of a custom workload.
struct CustomReplica {
  // `json` is the whole object, with its type.
  static absl::StatusOr<CustomReplica> Of(std::string_view json, const std::string& count_path,
                                          const PodKinds& configured);

  // Sets `largest` again, knowing these ResourceClaims and templates.
  void FindLargest(const ClusterView& claims);
  // Those of all its replicas that are neither finished nor terminating.
  std::vector<PodPtr> PodsIn(const ClusterView& cluster) const;

  WorkloadPtr largest;  // Room is counted as if all its pods were like this one's.
  int64_t pods = 1;
  std::vector<LabelSelector> selectors;
  std::vector<WorkloadPtr> sets;  // One for each kind of pod.
};

}  // namespace berth::federation
