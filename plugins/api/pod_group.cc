#include "plugins/api/pod_group.h"

#include "base/text.h"

namespace berth::group {
namespace {

constexpr int64_t kLargestGroup = 1'000'000;

}  // namespace

absl::StatusOr<PodGroupSpec> PodGroupSpecOf(const Pod& pod) {
  PodGroupSpec spec{.group = GroupOf(pod)};
  if (const Symbol* size = pod.annotations.Find(kSizeKey)) {
    spec.sized = true;
    spec.size = ParseInt(size->view()).value_or(0);
    if (spec.size < 1 || spec.size > kLargestGroup) {
      return Invalid("{}: {} is not a number of pods from 1 to {}", kSizeKey, Quoted(size->view()),
                     kLargestGroup);
    }
  }
  if (const Symbol* within = pod.annotations.Find(kWithinKey)) {
    if (!IsLabelKey(within->view()))
      return Invalid("{}: {} is not a label key", kWithinKey, Quoted(within->view()));
    spec.within = *within;
  }
  if (spec.group.name.empty() && spec.size > 1) {
    return Invalid("{}: the pod is in no group; give it the label {} or a controller", kSizeKey,
                   names::kGroup);
  }
  return spec;
}

}  // namespace berth::group
