#include "plugins/gpu_locality/device_links.h"

#include <algorithm>

#include "base/text.h"

namespace berth::gpu {

DeviceLinks::Place DeviceLinks::PlaceOf(const dra::Device& device, const Topology* topology) {
  Place place;
  for (const auto& [name, type, value] : device.attributes) {
    if (name.id == "pcieRoot") place.pcie_root = &value;
    if (name.id == "numaNode" || name.id == "numa")
      place.numa_node = ParseInt(value.view()).value_or(-1);
    if (name.id != "uuid" || value.empty() || topology == nullptr) continue;
    const auto found = std::ranges::find(topology->uuids, value);
    if (found == topology->uuids.end()) continue;
    place.gpu = static_cast<int>(found - topology->uuids.begin());
  }
  if (place.numa_node < 0 && place.gpu >= 0) place.numa_node = topology->numa_nodes[place.gpu];
  return place;
}

DeviceLinks::DeviceLinks(const dra::NodeDevices& devices, const Topology* topology) {
  places_.reserve(devices.entries.size());
  for (const dra::NodeDevices::Entry& entry : devices.entries)
    places_.push_back(PlaceOf(*entry.device, topology));
  matrix_.reserve(places_.size() * places_.size());
  for (const Place& a : places_) {
    for (const Place& b : places_) {
      Closeness link = a.numa_node >= 0 && a.numa_node == b.numa_node ? kSameNuma : kAcrossSockets;
      // One root does not prove one switch.
      if (a.pcie_root != nullptr && b.pcie_root != nullptr && *a.pcie_root == *b.pcie_root)
        link = kHostBridge;
      matrix_.push_back(a.gpu >= 0 && b.gpu >= 0 ? topology->Between(a.gpu, b.gpu) : link);
    }
  }
}

Closeness DeviceLinks::WorstWithin(std::span<const size_t> devices) const {
  Closeness worst = kClosest;
  for (size_t i = 0; i < devices.size(); ++i) {
    for (const size_t other : devices.first(i)) worst = std::min(worst, Between(devices[i], other));
  }
  return worst;
}

}  // namespace berth::gpu
