#pragma once

#include <cstdint>
#include <vector>

#include "kube/model/resources.h"

namespace berth {

enum class ContainerRole : uint8_t { kInit, kSidecar, kApp };

struct ContainerRequest {
  ContainerRole role = ContainerRole::kApp;
  Quantities requests;
  Quantities limits;
};

// What a pod's spec says about resources.
struct RequestSpec {
  std::vector<ContainerRequest> containers;  // In starting order.
  Quantities pod_level;
  Quantities pod_level_limits;
  Quantities overhead;
};

// One container's share of an extended resource. The kubelet hands out devices per container.
struct DeviceRequest {
  Symbol resource;
  int64_t count = 0;
  ContainerRole role = ContainerRole::kApp;
  int32_t container = 0;  // In starting order.

  bool operator==(const DeviceRequest&) const = default;
};

struct CpuAndMemory {
  int64_t cpu = 0;
  int64_t memory = 0;

  bool operator==(const CpuAndMemory&) const = default;
};

// A pod's request as kube-scheduler computes it.
struct PodRequest {
  Resources total;   // Includes the one pod slot.
  Resources limits;  // Only quotas read them.
  // Scores assume 100m and 200Mi for a container that asks for none, so that such pods spread.
  // kube-scheduler uses pod-level requests for the pods on a node, but not for the incoming pod.
  CpuAndMemory scored_arriving;
  CpuAndMemory scored_held;
  std::vector<DeviceRequest> devices;

  static PodRequest From(const RequestSpec& spec);
  bool operator==(const PodRequest&) const = default;
};

const Quantity* FindQuantity(const Quantities& quantities, const Symbol& name);

// Raises each amount in `into` to at least that in `other`.
void RaiseTo(Quantities& into, const Quantities& other);

// Adds the entries of `defaults` that `into` lacks.
void FillMissing(Quantities& into, const Quantities& defaults);

}  // namespace berth
