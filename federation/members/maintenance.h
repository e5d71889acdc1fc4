#pragma once

#include <string>

#include "kube/client/client.h"

// Cordoning and draining a member. The marks are annotations of its KubeFedCluster, which `join`
// leaves alone; the controller does the moving.
namespace berth::federation {

// Each returns whether that changed anything.
absl::StatusOr<bool> Cordon(const Client& hub, const std::string& name);
absl::StatusOr<bool> Uncordon(const Client& hub, const std::string& name);

struct Drained {
  bool done = false;
  std::string remains;  // What is still there, and why.
};

// Waits until the member is drained, only a user can help, or the time is up. The drain goes on
// until Uncordon.
absl::StatusOr<Drained> Drain(const Client& hub, const std::string& name, absl::Duration timeout);

}  // namespace berth::federation
