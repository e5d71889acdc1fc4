#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "engine/offline/diagnosis.h"

namespace berth {

// How many copies of a pod each node can take.
using Rooms = std::vector<std::pair<const NodeInfo*, int64_t>>;

// Of the nodes that the pod may use, once each has its copies: for each set of resources that are
// then short, the node that comes nearest to taking one more. Unset if anything else stops a node.
std::optional<NodeSample> SampleOfFullNodes(const Pod& pod, const Rooms& rooms,
                                            const ClusterView& cluster);

}  // namespace berth
