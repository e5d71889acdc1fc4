#include "kube/model/pod.h"

#include <algorithm>

#include "kube/model/names.h"

namespace berth {

bool Toleration::Tolerates(const Taint& taint) const {
  return (effect == TaintEffect::kAny || effect == taint.effect) &&
         (key.empty() || key == taint.key) && (any_value || value == taint.value);
}

bool Pod::Tolerates(const Taint& taint) const {
  return std::ranges::any_of(tolerations, [&](const Toleration& t) { return t.Tolerates(taint); });
}

bool Pod::ToleratesTaintsOf(const Node& node) const {
  return std::ranges::all_of(node.taints, [&](const Taint& taint) {
    return !taint.BlocksScheduling() || Tolerates(taint);
  });
}

bool Pod::ToleratesCordonOf(const Node& node) const {
  return !node.unschedulable || Tolerates({.key = names::kUnschedulable});
}

bool Pod::Selects(const Node& node) const {
  return node_selector.Matches(node.labels) &&
         (!required_node_affinity || required_node_affinity->Matches(node.name(), node.labels));
}

}  // namespace berth
