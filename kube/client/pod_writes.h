#pragma once

#include "kube/client/client.h"
#include "kube/model/pod.h"

// All that Berth writes to pods.
namespace berth {

// Refused if the name now belongs to a pod with another UID.
absl::Status PostBinding(const Client& client, const Pod& pod, const Symbol& node,
                         const Labels& annotations);

// Each is refused, as Aborted, if the pod is no longer at the version given.
absl::Status PatchAnnotations(const Client& client, const ObjectKey& pod,
                              std::string_view if_version, const Labels& annotations);
// An empty `node` clears status.nominatedNodeName.
absl::Status PatchNomination(const Client& client, const Pod& pod, const Symbol& node,
                             const Labels& annotations);

}  // namespace berth
