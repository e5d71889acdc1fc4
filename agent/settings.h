#pragma once

#include <absl/time/time.h>

#include <string>

namespace berth::agent {

struct Settings {
  std::string node;
  std::string resource = "nvidia.com/gpu";
  std::string device_plugin = "nvidia";  // Or "arbitrary".
  std::string nvidia_smi = "nvidia-smi";
  std::string socket = "/var/lib/kubelet/pod-resources/kubelet.sock";
  absl::Duration interval = absl::Seconds(1);
  absl::Duration resync_interval = absl::Seconds(30);
  absl::Duration topology_interval = absl::Minutes(5);
  absl::Duration smi_timeout = absl::Seconds(30);
};

}  // namespace berth::agent
