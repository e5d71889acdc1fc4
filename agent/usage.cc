#include "agent/usage.h"

#include <algorithm>
#include <tuple>

namespace berth::agent {

Usage UsageOf(const Inventory& inventory, const DeviceAllocations& allocations,
              std::span<const PodPtr> pods) {
  Usage usage;
  for (const auto& [key, ids] : allocations) {
    const auto pod = std::ranges::find(pods, key, &Pod::key);
    if (pod != pods.end() && (*pod)->finished) continue;
    gpu::GpuSet gpus = 0;
    for (const std::string& id : ids) {
      // A time slice is "UUID::n", or on GKE "nvidia0/vgpu1".
      const auto named = inventory.uuids_by_device.find(id.substr(0, id.find("/vgpu")));
      const auto uuid = std::ranges::find(inventory.uuids, named != inventory.uuids_by_device.end()
                                                               ? named->second
                                                               : id.substr(0, id.find("::")));
      if (uuid == inventory.uuids.end()) {
        ++usage.unknown_devices;
      } else {
        gpus |= gpu::GpuSet{1} << (uuid - inventory.uuids.begin());
      }
    }
    usage.in_use |= gpus;
    if (pod != pods.end()) usage.by_pod.push_back({*pod, gpus});
  }
  std::ranges::sort(usage.by_pod, {}, [](const PodGpus& pod_gpus) {
    return std::tie(pod_gpus.pod->scheduled_at, pod_gpus.pod->key);
  });
  return usage;
}

}  // namespace berth::agent
