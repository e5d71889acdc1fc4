#include "federation/planner/claims.h"

#include <algorithm>

#include "engine/offline/replicas.h"

namespace berth::federation {
namespace {

bool IsClaimBound(const ObjectKey& key, const ClusterState& cluster) {
  const auto* claim = cluster.Find<Claim>(key);
  return claim != nullptr && !(claim->volume.empty() && claim->selected_node.empty());
}

bool HasClaimAt(int64_t index, const Workload& set, const ClusterState& cluster) {
  return std::ranges::any_of(set.claim_templates, [&](const ClaimPtr& from) {
    const Symbol name(
        fmt::format("{}-{}-{}", from->key.name, set.key.name, set.first_ordinal + index));
    return IsClaimBound({set.key.ns, name}, cluster);
  });
}

}  // namespace

bool NamesClaims(const Workload& workload) {
  return !workload.claim_templates.empty() ||
         (workload.pod_template &&
          std::ranges::any_of(workload.pod_template->claims,
                              [](const PodClaim& use) { return !use.ephemeral; }));
}

bool HasBoundClaim(const Workload& workload, const ClusterState& cluster) {
  const int64_t claims = std::ssize(cluster.objects(Kind::kClaim));
  if (claims == 0) return false;
  const auto uses_one = [&](const PodPtr& pod) {
    return pod && std::ranges::any_of(pod->claims, [&](const PodClaim& use) {
             return !use.ephemeral && IsClaimBound({workload.key.ns, use.name}, cluster);
           });
  };
  // Its pods may be of an older template, and a StatefulSet's claims outlive its pods.
  if (uses_one(workload.pod_template) || std::ranges::any_of(PodsOf(workload, cluster), uses_one))
    return true;
  for (int64_t i = 0; i < std::clamp<int64_t>(workload.replicas, 1, claims); ++i) {
    if (HasClaimAt(i, workload, cluster)) return true;
  }
  return false;
}

int64_t OrdinalsWithClaims(const Workload& workload, const ClusterState& cluster) {
  int64_t count = 0;
  while (HasClaimAt(count, workload, cluster)) ++count;
  return count;
}

}  // namespace berth::federation
