#pragma once

#include <span>
#include <string>

#include "base/status.h"
#include "kube/client/connection.h"

namespace berth {

// Merges kubeconfig files as kubectl does: the first to define a name wins. An empty `context`
// means the current one.
absl::StatusOr<Connection> LoadKubeconfig(std::span<const std::string> paths,
                                          const std::string& context);

// From a pod's service account folder.
absl::StatusOr<Connection> LoadInCluster(const std::string& host, const std::string& port,
                                         const std::string& folder);

// The first there is of `kubeconfig`, $KUBECONFIG, ~/.kube/config and the pod's service account.
absl::StatusOr<Connection> FindConnection(const std::string& kubeconfig,
                                          const std::string& context);

}  // namespace berth
