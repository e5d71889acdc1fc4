#include "federation/planner/claims.h"

#include <algorithm>

#include "engine/offline/replicas.h"

namespace berth::federation {

bool NamesClaims(const Workload& workload) {
  return !workload.claim_templates.empty() ||
         (workload.pod_template &&
          std::ranges::any_of(workload.pod_template->claims,
                              [](const PodClaim& use) { return !use.ephemeral; }));
}

bool HasBoundClaim(const Workload& workload, const ClusterState& cluster) {
  const int64_t claims = std::ssize(cluster.objects(Kind::kClaim));
  if (claims == 0) return false;
  const auto is_bound = [&](const Symbol& name) {
    const auto* claim = cluster.Find<Claim>({workload.key.ns, name});
    return claim != nullptr && !(claim->volume.empty() && claim->selected_node.empty());
  };
  const auto uses_one = [&](const PodPtr& pod) {
    return pod && std::ranges::any_of(pod->claims, [&](const PodClaim& use) {
             return !use.ephemeral && is_bound(use.name);
           });
  };
  // Its pods may be of an older template, and a StatefulSet's claims outlive its pods.
  if (uses_one(workload.pod_template) || std::ranges::any_of(PodsOf(workload, cluster), uses_one))
    return true;
  for (const ClaimPtr& from : workload.claim_templates) {
    for (int64_t i = 0; i < std::clamp<int64_t>(workload.replicas, 1, claims); ++i) {
      if (is_bound(Symbol(fmt::format("{}-{}-{}", from->key.name, workload.key.name,
                                      workload.first_ordinal + i))))
        return true;
    }
  }
  return false;
}

}  // namespace berth::federation
