#include "agent/usage.h"

#include <algorithm>
#include <tuple>

namespace berth::agent {

Usage UsageOf(const Inventory& inventory, const Grants& grants, std::span<const PodPtr> pods) {
  Usage usage;
  for (const auto& [key, ids] : grants) {
    const auto pod = std::ranges::find(pods, key, &Pod::key);
    if (pod != pods.end() && (*pod)->finished) continue;
    gpu::GpuSet gpus = 0;
    for (const std::string& id : ids) {
      // A time slice is "UUID::n".
      const auto uuid = std::ranges::find(inventory.uuids, id.substr(0, id.find("::")));
      if (uuid == inventory.uuids.end()) {
        ++usage.unknown_devices;
      } else {
        gpus |= gpu::GpuSet{1} << (uuid - inventory.uuids.begin());
      }
    }
    usage.in_use |= gpus;
    if (pod != pods.end()) usage.holdings.push_back({*pod, gpus});
  }
  std::ranges::sort(usage.holdings, {}, [](const Holding& holding) {
    return std::tie(holding.pod->scheduled_at, holding.pod->key);
  });
  return usage;
}

}  // namespace berth::agent
