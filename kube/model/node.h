#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "kube/model/object.h"
#include "kube/model/resources.h"

namespace berth {

enum class TaintEffect : uint8_t { kAny, kNoSchedule, kPreferNoSchedule, kNoExecute };

struct Taint {
  Symbol key;
  Symbol value;
  TaintEffect effect = TaintEffect::kNoSchedule;

  bool BlocksScheduling() const { return effect != TaintEffect::kPreferNoSchedule; }
  // Kubernetes sets these for as long as the node is unhealthy or cordoned.
  bool IsCondition() const { return key.view().starts_with("node.kubernetes.io/"); }
  bool operator==(const Taint&) const = default;
};

struct Node : ObjectOf<Kind::kNode> {
  Resources allocatable;
  std::vector<Taint> taints;
  std::vector<std::pair<Symbol, int64_t>> images;  // Each name of each, with its size.
  bool unschedulable = false;
  bool not_ready = false;  // Its Ready condition is False or Unknown.

  const Symbol& name() const { return key.name; }
};

using NodePtr = std::shared_ptr<const Node>;

}  // namespace berth
