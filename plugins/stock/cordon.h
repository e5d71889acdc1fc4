#pragma once

#include "plugins/api/finding.h"

namespace berth {

// A cordon shows both as a field of the node and as a taint.
inline Finding CordonFinding(const NodeInfo& node) {
  return {"the node is cordoned", "the node is cordoned", 1, [&node] {
            return Remedies{EditObject<Node>(
                fmt::format("uncordon node {}", node.name()), Effort::kChangeCluster,
                node.node().key, [](Node& edited) {
                  edited.unschedulable = false;
                  std::erase_if(edited.taints,
                                [](const Taint& t) { return t.key == names::kUnschedulable; });
                })};
          }};
}

}  // namespace berth
