#pragma once

#include "kube/client/client.h"
#include "kube/model/pod.h"

// All that Berth writes to pods.
namespace berth {

// Refused if the name now belongs to a pod with another UID.
absl::Status PostBinding(const Client& client, const Pod& pod, const Symbol& node,
                         const Labels& annotations, bool dry_run = false);
// Through the Eviction API, and only if the pod has this UID. ResourceExhausted if a disruption
// budget forbids it.
absl::Status PostEviction(const Client& client, const Pod& pod, bool dry_run);
// A Warning, or else a Normal event.
absl::Status PostEvent(const Client& client, const Pod& pod, bool warning, std::string_view reason,
                       std::string_view message);

// Each is refused, as Aborted, if the pod is no longer at the version given.
absl::Status PatchAnnotations(const Client& client, const ObjectKey& pod,
                              std::string_view if_version, const Labels& annotations);
// An empty `node` clears status.nominatedNodeName.
absl::Status PatchNomination(const Client& client, const Pod& pod, const Symbol& node,
                             const Labels& annotations);
// kNone removes the condition.
absl::Status PatchMove(const Client& client, const Pod& pod, MoveState state,
                       std::string_view message);
// Removes Berth's scheduling gate, and no other.
absl::Status LiftGate(const Client& client, const Pod& pod);

}  // namespace berth
