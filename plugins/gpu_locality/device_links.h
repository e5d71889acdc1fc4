#pragma once

#include <vector>

#include "kube/model/device_state.h"
#include "plugins/gpu_locality/topology.h"

namespace berth::gpu {

// How well a node's DRA devices are linked: by the agent's matrix where it has their UUIDs, and
// otherwise by the PCIe root and the NUMA node that their drivers publish.
class DeviceLinks {
 public:
  // `topology` may be null.
  DeviceLinks(const dra::NodeDevices& devices, const Topology* topology);

  bool IsInMatrix(size_t device) const { return places_[device].gpu >= 0; }
  Closeness Between(size_t a, size_t b) const {
    return a == b ? kClosest : matrix_[a * places_.size() + b];
  }
  // kClosest for fewer than two.
  Closeness WorstWithin(std::span<const size_t> devices) const;

 private:
  struct Place {
    int gpu = -1;  // In the topology.
    int64_t numa_node = -1;
    const Symbol* pcie_root = nullptr;
  };

  static Place PlaceOf(const dra::Device& device, const Topology* topology);

  std::vector<Place> places_;
  std::vector<Closeness> matrix_;
};

}  // namespace berth::gpu
