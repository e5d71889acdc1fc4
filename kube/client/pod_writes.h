#pragma once

#include <stop_token>

#include "kube/client/transport.h"
#include "kube/model/pod.h"

// All that Berth does to pods. Errors are those of StatusOfReply.
namespace berth {

absl::StatusOr<PodPtr> GetPod(Transport& transport, const ObjectKey& key,
                              const std::stop_token& stop = {});

// Refused if the name now belongs to a pod with another UID.
absl::Status PostBinding(Transport& transport, const Pod& pod, const Symbol& node,
                         const Labels& annotations);

// Each is refused, as Aborted, if the pod is no longer at the version given.
absl::Status PatchAnnotations(Transport& transport, const ObjectKey& pod,
                              std::string_view if_version, const Labels& annotations,
                              const std::stop_token& stop);
// An empty `node` clears status.nominatedNodeName.
absl::Status PatchNomination(Transport& transport, const Pod& pod, const Symbol& node,
                             const Labels& annotations, const std::stop_token& stop);

}  // namespace berth
