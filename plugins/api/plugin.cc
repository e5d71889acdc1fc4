#include "plugins/api/plugin.h"

#include "kube/model/cluster_state.h"
#include "plugins/api/inputs.h"

namespace berth {

// Declared in sdk/compat.h.
const ClusterState& LegacyStateOf(const ClusterView& view) {
  return static_cast<const ClusterState&>(view);
}

std::vector<AnnotationPatch> Plugin::SyncAnnotations(const Pod& pod,
                                                     const ClusterView& cluster) const {
  return Upkeep(pod, LegacyStateOf(cluster));
}

PluginInputs Plugin::Inputs() const { return {}; }

}  // namespace berth
