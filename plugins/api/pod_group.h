#pragma once

#include "base/status.h"
#include "kube/model/pod.h"

namespace berth::group {

inline const Symbol kSizeKey{"berth.dev/group-size"};
inline const Symbol kWithinKey{"berth.dev/group-within"};

// What a pod's label and annotations say about its group.
struct PodGroupSpec {
  ObjectKey group;
  int64_t size = 1;
  bool sized = false;  // False for a member, such as a launcher, that `size` does not count.
  Symbol within;       // Empty when closeness is only a preference.
};

// The name is empty for a pod that is in no group.
inline ObjectKey GroupOf(const Pod& pod) {
  const Symbol& label = pod.labels[names::kGroup];
  if (!label.empty()) return {pod.key.ns, label};
  // A hand-written pod's owner may have no UID.
  return {pod.key.ns, pod.owner.uid.empty() ? pod.owner.name : pod.owner.uid};
}

inline bool HasPodGroupSpec(const Pod& pod) {
  return pod.annotations.Has(kSizeKey) || pod.annotations.Has(kWithinKey);
}

// An error starts with the annotation's key.
absl::StatusOr<PodGroupSpec> PodGroupSpecOf(const Pod& pod);

}  // namespace berth::group
