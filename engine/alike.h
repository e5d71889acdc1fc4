#pragma once

#include "engine/profile.h"
#include "kube/model/cluster_view.h"

namespace berth {

// As Pod::IsScheduledLike, but the pods may differ in labels that no rule reads, as a StatefulSet's
// do in their names and indexes. `profile` is theirs.
bool AreScheduledAlike(const Pod& a, const Pod& b, const Profile& profile,
                       const ClusterView& cluster);

}  // namespace berth
