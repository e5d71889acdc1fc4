#include "engine/rebalance/gpu_counts.h"

#include "kube/model/device_state.h"
#include "plugins/api/group_members.h"

namespace berth::rebalance {
namespace {

bool IsGpu(const Symbol& resource) { return resource.view().ends_with("/gpu"); }

}  // namespace

GpuCount GpusOf(const NodeInfo& node, const ClusterView& cluster) {
  GpuCount count;
  for (const auto& [resource, amount] : node.allocatable().others) {
    if (!IsGpu(resource)) continue;
    count.total += amount;
    count.free += std::max<int64_t>(node.Free(resource), 0);
  }
  if (count.total > 0 || cluster.objects(Kind::kResourceSlice).empty()) return count;
  const dra::NodeDevices devices = cluster.Track<dra::DeviceState>().On(node.node());
  for (const dra::NodeDevices::Entry& entry : devices.entries) {
    if (!entry.device->id.driver.view().starts_with("gpu.")) continue;
    ++count.total;
    count.free += devices.IsAvailable(entry) && entry.sharers == 0 ? 1 : 0;
  }
  return count;
}

int64_t GpusAskedBy(const Pod& pod, const ClusterView& cluster) {
  int64_t gpus = std::get<0>(group::RequestSize(pod, cluster));
  for (const auto& [resource, amount] : pod.request.total.others) {
    if (!IsGpu(resource)) gpus -= amount;
  }
  return gpus;
}

}  // namespace berth::rebalance
