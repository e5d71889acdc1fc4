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
  // The node is about to be removed or restarted, as by an autoscaler.
  bool MeansLeaving() const;
  // A component of the node has not started, or has failed. Includes the conditions.
  bool MeansUnhealthy() const;
  bool operator==(const Taint&) const = default;
};

struct Node : ObjectOf<Kind::kNode> {
  Resources allocatable;
  Resources capacity;
  std::vector<Symbol> addresses;
  std::vector<Taint> taints;
  std::vector<std::pair<Symbol, int64_t>> images;  // Each name of each, with its size.
  std::vector<Symbol> declared_features;
  int32_t kubelet_minor = 0;  // 34 for v1.34.3, and 0 if it is not known.
  bool unschedulable = false;
  bool not_ready = false;  // Its Ready condition is False or Unknown.

  const Symbol& name() const { return key.name; }
};

using NodePtr = std::shared_ptr<const Node>;

}  // namespace berth
