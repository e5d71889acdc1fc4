#pragma once

#include "kube/client/client.h"
#include "kube/model/pod.h"

namespace berth {

// Has the API server admit, in a dry run, the pod that `controller` would make in place of `pod`.
// It returns that pod; or null if only a quota refuses it, in which the eviction may make room.
absl::StatusOr<PodPtr> DryRunReplacement(const Client& client, const Field& controller,
                                         const Pod& pod);

}  // namespace berth
