#pragma once

#include <map>
#include <set>
#include <vector>

#include "federation/reconcile/namespace_state.h"

namespace berth::federation {

// What a clean-up of one namespace found, and left for the next.
struct CleanUpResult {
  std::vector<Orphan> orphans;
  std::map<ObjectId, absl::Time> deleted_since;  // Of the deletions that are being carried out.
  absl::Time again_at = absl::InfiniteFuture();
  bool awaits_pods = false;  // Some dependency stays only while a pod names it.
  std::set<ObjectId> unfinished_cluster_policies;  // They still have copies to remove.

  bool IsEmpty() const {
    return orphans.empty() && deleted_since.empty() && again_at == absl::InfiniteFuture() &&
           !awaits_pods && unfinished_cluster_policies.empty();
  }
};

// Handles the objects that Berth created in a namespace and that no policy places. Each is deleted
// if a user deleted its workload or policy, and otherwise reported as an orphan. Then removes the
// finalizers of deleted policies. It reads only the current state, so it finishes an earlier
// leader's work. Every workload of the namespace must have been planned. The finalizers of the
// policies in `unfinished` stay.
CleanUpResult CleanUp(const Symbol& ns, const NamespaceState& state, const CleanUpResult& last,
                      std::set<ObjectId> unfinished, ReconcileContext& context);

}  // namespace berth::federation
