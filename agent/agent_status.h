#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"

namespace berth::agent {

// How the agent is doing, for /readyz and /metrics.
struct AgentStatus {
  // The latest result of each source.
  absl::Status nvidia_smi = absl::UnavailableError("starting");
  absl::Status kubelet = absl::UnavailableError("starting");
  absl::Status api_server = absl::UnavailableError("starting");

  absl::Status alive;  // Fails once only a new container could reach the GPUs again.
  int64_t gpus = 0;
  int64_t gpus_in_use = 0;
  int64_t unknown_devices = 0;
  int64_t syncs = 0;
  int64_t writes = 0;
  int64_t pods_checked = 0;
  int64_t pods_worse = 0;

  absl::Status Ready() const;
  std::string RenderMetrics() const;
};

}  // namespace berth::agent
