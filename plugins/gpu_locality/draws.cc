#include "plugins/gpu_locality/draws.h"

#include "base/text.h"
#include "kube/model/names.h"

namespace berth::gpu {

std::vector<Draw> DrawsOf(const Pod& pod, const Symbol& resource) {
  std::vector<Draw> draws;
  bool reuses = false;
  for (const DeviceRequest& request : pod.request.devices) {
    if (request.resource != resource) continue;
    draws.push_back({static_cast<int>(request.count)});
    reuses |= request.role == ContainerRole::kInit;
  }
  // Later containers take over an init container's GPUs. If it drew them all, that one draw
  // decides.
  const auto total = static_cast<int>(pod.Request(resource));
  if (!draws.empty() && draws[0].count == total) return {draws[0]};
  if (reuses || draws.empty()) return {{.count = total, .guided = false}};
  return draws;
}

absl::StatusOr<Wish> WishOf(const Pod& pod) {
  const Symbol* annotation = pod.annotations.Find(names::kGpuLink);
  if (annotation == nullptr) return Wish{};
  const std::string_view link = Trim(annotation->view());
  if (link == "nvlink") return Wish{kNvLink, "its GPUs might not all be joined by NVLink"};
  if (link == "pcie-switch") return Wish{kPcieSwitches, "its GPUs might not share a PCIe switch"};
  if (link == "numa") return Wish{kSameNuma, "its GPUs might not share a NUMA node"};
  const std::vector<std::string> valid = {"nvlink", "pcie-switch", "numa"};
  return Invalid("{}: {}", names::kGpuLink, UnknownName("link", link, valid));
}

}  // namespace berth::gpu
