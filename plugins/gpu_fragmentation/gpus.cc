#include "plugins/gpu_fragmentation/gpus.h"

namespace berth::fragmentation {

Shape Ask::ShapeOn(const dra::Device* gpu, const Pod& pod) const {
  Shape shape{std::min(count, kMaxGpus) * kWholeGpu, pod.request.total.cpu,
              pod.request.total.memory};
  if (count != 1 || gpu == nullptr || !gpu->shareable) return shape;
  shape.gpus = 1;
  for (const dra::Capacity& each : gpu->capacities) {
    const int64_t left = each.value - each.ConsumedBy(capacity).value_or(each.value);
    if (each.value > 0)
      shape.gpus = std::max(shape.gpus,
                            kWholeGpu - ShareOf(std::max<int64_t>(left, 0), each.value, kWholeGpu));
  }
  return shape;
}

std::vector<Ask> AsksOf(const Pod& pod, const ClusterView& cluster) {
  std::vector<Ask> asks;
  for (const auto& [resource, amount] : pod.request.total.others) {
    if (amount > 0 && IsExtendedResource(resource)) asks.push_back({resource, amount});
  }
  if (pod.resource_claims.empty()) return asks;
  const dra::PodClaims claims = dra::PodClaims::Of(pod, cluster, dra::AllocatedBy::kSimulation);
  for (const dra::PodClaims::Use& use : claims.uses) {
    for (const std::vector<dra::Request>& alternatives : use.spec->requests) {
      const dra::Request& request = alternatives[0];
      const auto* device_class = cluster.Find<dra::DeviceClass>({.name = request.device_class});
      if (device_class == nullptr || request.admin_access || (use.is_shared && use.allocation))
        continue;
      const Symbol resource = dra::ResourceOf(*device_class);
      if (const auto ask = std::ranges::find(asks, resource, &Ask::resource); ask != asks.end()) {
        ask->count = SaturatingAdd(ask->count, request.count);
      } else {
        asks.push_back({resource, request.count, request.capacity, request.selectors});
      }
    }
  }
  return asks;
}

Supply::Supply(Symbol resource, const ClusterView& cluster)
    : resource_(std::move(resource)),
      cluster_(cluster),
      class_(dra::ClassBacking(resource_, cluster)),
      answers_(class_ != nullptr ? cluster.Track<Answers>().For(resource_) : nullptr) {}

Supply::Gpus Supply::Count(const NodeInfo& node) const {
  Gpus gpus;
  const dra::NodeDevices devices = cluster_.Track<dra::DeviceState>().On(node.node());
  for (const dra::NodeDevices::Entry& entry : devices.entries) {
    const dra::Device& device = *entry.device;
    if (class_->selectors.Evaluate(device).outcome != dra::Selector::Outcome::kTrue) continue;
    if (gpus.first == nullptr) {
      gpus.first = &device;
      gpus.shareable = device.shareable;
    }
    if (!devices.IsAvailable(entry) || !entry.taints.empty()) continue;
    int64_t left = kWholeGpu;
    for (size_t i = 0; i < entry.left.size(); ++i) {
      if (const int64_t whole = device.capacities[i].value; whole > 0)
        left = std::min(left, ShareOf(entry.left[i], whole, kWholeGpu));
    }
    if (left == kWholeGpu) gpus.whole += kWholeGpu;
    if (left > 0 && left < kWholeGpu) gpus.remainders.push_back(static_cast<int16_t>(left));
  }
  std::ranges::sort(gpus.remainders);
  return gpus;
}

const Supply::Gpus& Supply::On(const NodeInfo& node) {
  if (class_ == nullptr || node.Allocatable(resource_) > 0) {
    listed_.whole = std::clamp<int64_t>(node.Free(resource_), 0, kMaxGpus) * kWholeGpu;
    return listed_;
  }
  const Gpus* known = answers_->Find(node);
  return known != nullptr ? *known : answers_->Set(node, Count(node));
}

}  // namespace berth::fragmentation
