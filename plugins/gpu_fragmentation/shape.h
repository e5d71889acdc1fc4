#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>

#include "kube/model/node_info.h"

namespace berth::fragmentation {

// What a pod asks for, or what a node has free. Never negative.
struct Shape {
  // Far above any real node, and low enough that weights and their sums cannot overflow.
  static constexpr int64_t kMaxGpus = 1 << 20;

  int64_t gpus = 0;
  int64_t cpu = 0;
  int64_t memory = 0;

  static Shape AskedBy(const Pod& pod, const Symbol& resource) {
    return {std::min(pod.Request(resource), kMaxGpus), pod.request.total.cpu,
            pod.request.total.memory};
  }
  static Shape FreeOn(const NodeInfo& node, const Symbol& resource) {
    return {std::clamp<int64_t>(node.Free(resource), 0, kMaxGpus),
            std::max<int64_t>(node.allocatable().cpu - node.requested().cpu, 0),
            std::max<int64_t>(node.allocatable().memory - node.requested().memory, 0)};
  }

  bool Holds(const Shape& other) const {
    return gpus >= other.gpus && cpu >= other.cpu && memory >= other.memory;
  }
  Shape Without(const Shape& other) const {
    return {gpus - std::min(gpus, other.gpus), cpu - std::min(cpu, other.cpu),
            memory - std::min(memory, other.memory)};
  }

  auto operator<=>(const Shape&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Shape& shape) {
    return H::combine(std::move(state), shape.gpus, shape.cpu, shape.memory);
  }
};

}  // namespace berth::fragmentation
