#pragma once

#include <map>
#include <vector>

#include "federation/reconcile/namespace_state.h"

namespace berth::federation {

// What a clean-up of one namespace found, and left for the next.
struct CleanUpResult {
  std::vector<Orphan> orphans;
  std::map<ObjectId, absl::Time> deleted_since;  // Of the deletions that are being carried out.
  absl::Time again_at = absl::InfiniteFuture();
  bool awaits_pods = false;  // Some dependency stays only while a pod names it.

  bool IsEmpty() const {
    return orphans.empty() && deleted_since.empty() && again_at == absl::InfiniteFuture() &&
           !awaits_pods;
  }
};

// Deals with all that Berth made in a namespace and no policy places: removes it if a user deleted
// its workload or policy, and otherwise finds it orphaned. Then takes the finalizers off the
// policies that are being deleted. It goes by what is there, so it finishes what any earlier leader
// began. Every workload of the namespace must have been planned.
CleanUpResult CleanUp(const Symbol& ns, const NamespaceState& state, const CleanUpResult& last,
                      ReconcileContext& context);

}  // namespace berth::federation
