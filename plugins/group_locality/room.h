#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "plugins/api/plugin.h"
#include "plugins/group_locality/cluster_totals.h"
#include "plugins/group_locality/pod_group_tracker.h"

namespace berth::group {

// Room on one node that is held for `count` of a group's missing pods.
struct HeldSlots {
  const Group* group = nullptr;
  int64_t count = 0;
};
using HeldByNode = absl::flat_hash_map<const NodeInfo*, std::vector<HeldSlots>>;

// How many copies of the pod fit in the node's free resources, outside the held slots.
int64_t CopiesThatFit(const Pod& pod, const NodeInfo& node, std::span<const HeldSlots> held,
                      const ClusterTotals& totals);

// How many copies of the pod each node has room for, outside the held slots. It applies the input's
// group_room_filters, so that it does not count room that they would refuse.
absl::StatusOr<std::vector<int64_t>> CountRoomPerNode(const CycleInput& input, NodeSpan nodes,
                                                      const HeldByNode& held);

}  // namespace berth::group
