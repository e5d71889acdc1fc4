#pragma once

#include <vector>

#include "plugins/api/plugin.h"

namespace berth::group {

inline const Symbol kSizeKey{"berth.dev/group-size"};
inline const Symbol kWithinKey{"berth.dev/group-within"};
inline const Symbol kStartKey{"berth.dev/group-start"};
// In place of a label key: the one domain that has every node.
inline const Symbol kWholeCluster{"(cluster)"};

// What is known of a pod's group: from Berth's annotations, and from what the controllers of jobs
// and the queues in front of them write.
struct PodGroupSpec {
  ObjectKey group;
  int64_t size = 1;
  bool sized = false;  // False for a member, such as a launcher, that `size` does not count.
  Symbol within;       // Empty when closeness is only a preference.
  bool together = false;

  bool size_is_annotated = false;  // With berth.dev/group-size.
  bool goes_first = false;         // Other members are made only after it is placed.
  bool has_succeeded = false;      // A member has, and will not come back.
  bool indivisible = false;        // The other members are of no use without this one.
  bool placed_by_kueue = false;    // Its nodeSelector holds the domain that Kueue chose.
};

// The pods that are spread as one. The name is empty for a pod that has no such label or owner.
inline ObjectKey GroupOf(const Pod& pod) {
  const Symbol& label = pod.labels[names::kGroup];
  if (!label.empty()) return {pod.key.ns, label};
  // A hand-written pod's owner may have no UID.
  return {pod.key.ns, pod.owner.uid.empty() ? pod.owner.name : pod.owner.uid};
}

bool HasPodGroupSpec(const Pod& pod);
// A key that all of a group's members share, whatever other objects say. Several groups may too.
ObjectKey GroupIndexKeyOf(const Pod& pod);

// An error starts with the key of the annotation that is at fault. It is Unavailable instead if an
// object that the group needs is missing.
absl::StatusOr<PodGroupSpec> PodGroupSpecOf(const Pod& pod, const ClusterView& cluster);

// The plugin that keeps a group in one domain. In a profile that has one, the engine places a
// group's members in one step if they must share a domain or start together.
class GroupPlugin : public Plugin {
 public:
  // The domains of that label which hold one of the nodes `touching`, each with all its nodes.
  virtual std::vector<std::vector<const NodeInfo*>> Domains(const Symbol& within, NodeSpan touching,
                                                            const ClusterView& cluster) const = 0;
  // How long a group that starts together waits before nodes are reserved for it.
  virtual absl::Duration reserve_after() const = 0;
};

}  // namespace berth::group
