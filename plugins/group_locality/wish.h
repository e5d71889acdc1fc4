#pragma once

#include "base/status.h"
#include "kube/model/pod.h"

namespace berth::group {

inline const Symbol kSizeKey{"berth.dev/group-size"};
inline const Symbol kWithinKey{"berth.dev/group-within"};

// What a pod's annotations ask for its group.
struct Wish {
  ObjectKey group;
  int64_t size = 1;
  Symbol within;  // Empty when closeness is only a preference.
};

inline bool HasWish(const Pod& pod) {
  return pod.annotations.Has(kSizeKey) || pod.annotations.Has(kWithinKey);
}

// An error starts with the annotation's key.
absl::StatusOr<Wish> WishOf(const Pod& pod);

}  // namespace berth::group
