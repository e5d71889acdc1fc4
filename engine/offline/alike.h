#pragma once

#include "engine/offline/profiles.h"
#include "kube/model/cluster_view.h"

namespace berth {

// As Pod::IsScheduledLike, but the pods may differ in labels that no rule reads, as a StatefulSet's
// do in their names and indexes.
bool AreScheduledAlike(const Pod& a, const Pod& b, const Profiles& profiles,
                       const ClusterView& cluster);

}  // namespace berth
