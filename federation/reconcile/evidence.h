#pragma once

#include <optional>

#include "federation/reconcile/origin.h"
#include "federation/reconcile/workload_state.h"

// What the hub can show of a user's acts. That it lacks an object shows nothing: it may have been
// restored from a backup that is older than the object.
namespace berth::federation {

// Whether the hub's object is being deleted, or was seen to be. An empty `uid` stands for any.
bool WasDeleted(const ObjectId& id, const Symbol& uid, const ReconcileContext& context);

// The reason, if a user deleted the workload that the copy was made from.
std::optional<Notice> WorkloadDeletion(const ObjectId& id, const Stored& copy,
                                       const ReconcileContext& context);
// The same, or the policy that placed it.
std::optional<Notice> AnyDeletion(const ObjectId& id, const Stored& copy,
                                  const ReconcileContext& context);

// Whether the workload and its policy are as `origin` says, or have become what they are by a
// user's edits. Not so after a restore, or once another policy has the workload, which a slip in
// either's selector can bring about.
bool DescendsFrom(const WorkloadState& workload, const Origin& origin,
                  const ReconcileContext& context);

}  // namespace berth::federation
