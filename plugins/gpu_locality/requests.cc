#include "plugins/gpu_locality/requests.h"

#include "base/text.h"
#include "kube/model/names.h"

namespace berth::gpu {

std::vector<GpuRequest> RequestsOf(const Pod& pod, const Symbol& resource) {
  std::vector<GpuRequest> requests;
  bool reuses = false;
  for (const DeviceRequest& request : pod.request.devices) {
    if (request.resource != resource) continue;
    requests.push_back({static_cast<int>(request.count)});
    reuses |= request.role == ContainerRole::kInit;
  }
  // Later containers take over an init container's GPUs. If it asked for them all, that one
  // request decides.
  const auto total = static_cast<int>(pod.Request(resource));
  if (!requests.empty() && requests[0].count == total) return {requests[0]};
  if (reuses || requests.empty()) return {{.count = total, .preferred = false}};
  return requests;
}

absl::StatusOr<RequiredLink> RequiredLinkOf(const Pod& pod) {
  const Symbol* annotation = pod.annotations.Find(names::kGpuLink);
  if (annotation == nullptr) return RequiredLink{};
  const std::string_view link = Trim(annotation->view());
  if (link == "nvlink") return RequiredLink{kNvLink, "its GPUs might not all be joined by NVLink"};
  if (link == "pcie-switch")
    return RequiredLink{kPcieSwitches, "its GPUs might not share a PCIe switch"};
  if (link == "numa") return RequiredLink{kSameNuma, "its GPUs might not share a NUMA node"};
  const std::vector<std::string> valid = {"nvlink", "pcie-switch", "numa"};
  return Invalid("{}: {}", names::kGpuLink, UnknownName("link", link, valid));
}

}  // namespace berth::gpu
