#include "plugins/group_locality/wish.h"

#include "base/text.h"

namespace berth::group {
namespace {

constexpr int64_t kLargestGroup = 1'000'000;

}  // namespace

absl::StatusOr<Wish> WishOf(const Pod& pod) {
  Wish wish{.group = GroupOf(pod)};
  if (const Symbol* size = pod.annotations.Find(kSizeKey)) {
    wish.sized = true;
    wish.size = ParseInt(size->view()).value_or(0);
    if (wish.size < 1 || wish.size > kLargestGroup) {
      return Invalid("{}: {} is not a number of pods from 1 to {}", kSizeKey, Quoted(size->view()),
                     kLargestGroup);
    }
  }
  if (const Symbol* within = pod.annotations.Find(kWithinKey)) {
    if (!IsLabelKey(within->view()))
      return Invalid("{}: {} is not a label key", kWithinKey, Quoted(within->view()));
    wish.within = *within;
  }
  if (wish.group.name.empty() && wish.size > 1) {
    return Invalid("{}: the pod is in no group; give it the label {} or a controller", kSizeKey,
                   names::kGroup);
  }
  return wish;
}

}  // namespace berth::group
