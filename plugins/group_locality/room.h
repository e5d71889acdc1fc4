#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "plugins/api/plugin.h"
#include "plugins/group_locality/inventory.h"
#include "plugins/group_locality/roster.h"

namespace berth::group {

// Places on one node that are kept for a group's missing pods.
struct Places {
  const Group* group = nullptr;
  int64_t count = 0;
};
using Kept = absl::flat_hash_map<const NodeInfo*, std::vector<Places>>;

// How many copies of the pod the node's resources take, beside the kept places.
int64_t CopiesBeside(const Pod& pod, const NodeInfo& node, std::span<const Places> kept,
                     const Inventory& inventory);

// Counts room for copies of a pod. It asks other plugins' filters, so as not to disagree with them.
class RoomCounter {
 public:
  static absl::StatusOr<RoomCounter> Create();

  // One count for each node.
  absl::StatusOr<std::vector<int64_t>> Count(const CycleInput& input, NodeSpan nodes,
                                             const Kept& kept) const;

 private:
  std::vector<std::unique_ptr<Plugin>> filters_;
};

}  // namespace berth::group
