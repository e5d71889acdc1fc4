#include "plugins/cluster_spread/other_replicas.h"

#include <limits>

#include "base/text.h"
#include "kube/model/workload.h"

namespace berth::spread {

std::vector<ZoneCount> OtherReplicasOf(const Pod& pod, const ClusterView& cluster) {
  const ObjectKey key{pod.key.ns, pod.owner.name};
  const Workload* owner = nullptr;
  if (pod.owner.kind == "ReplicaSet") owner = cluster.Find<ReplicaSet>(key);
  if (pod.owner.kind == "StatefulSet") owner = cluster.Find<StatefulSet>(key);
  if (owner == nullptr || owner->annotations[names::kOtherReplicas].empty()) return {};

  std::vector<ZoneCount> counts;
  for (const std::string_view part : Split(owner->annotations[names::kOtherReplicas].view(), ",")) {
    const std::vector<std::string_view> sides = Split(part, "=");
    const int64_t replicas = sides.size() == 2 ? ParseInt(Trim(sides[1])).value_or(-1) : -1;
    if (replicas < 0 || replicas > std::numeric_limits<int32_t>::max() || Trim(sides[0]).empty())
      return {};
    counts.push_back({Symbol(Trim(sides[0])), replicas});
  }
  return counts;
}

}  // namespace berth::spread
