#include "kube/model/storage.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/model/names.h"

namespace berth {

bool Volume::AffinityAllows(const Node& node) const {
  // Kubernetes shows a volume's terms only the node's labels, so matchFields always hold.
  return !node_affinity || std::ranges::any_of(node_affinity->terms, [&](const auto& term) {
    return term.labels.requirements.empty() ? !term.names.empty()
                                            : term.labels.Matches(node.labels);
  });
}

bool Volume::ZoneAllows(const Node& node) const {
  // Each key, and the one that stands in for it on a node that lacks it.
  const std::array<std::pair<const Symbol&, const Symbol&>, 4> keys = {{
      {names::kZone, names::kZone},
      {names::kRegion, names::kRegion},
      {names::kBetaZone, names::kZone},
      {names::kBetaRegion, names::kRegion},
  }};
  // Nodes of a single-zone cluster may carry none of them.
  if (std::ranges::none_of(keys, [&](const auto& k) { return node.labels.Has(k.first); })) {
    return true;
  }
  return std::ranges::all_of(keys, [&](const auto& k) {
    const Symbol& wanted = labels[k.first];
    const Symbol& actual = node.labels[node.labels.Has(k.first) ? k.first : k.second];
    if (wanted.empty() || actual == wanted) return true;
    const auto zones = Split(wanted.view(), "__");
    return std::ranges::find(zones, actual.view()) != zones.end();
  });
}

const CsiNode::Driver* CsiNode::Find(const Symbol& name) const {
  const auto found = std::ranges::find(drivers, name, &Driver::name);
  return found != drivers.end() ? &*found : nullptr;
}

}  // namespace berth
