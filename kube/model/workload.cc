#include "kube/model/workload.h"

namespace berth {

std::pair<std::string_view, std::string_view> WorkloadNameOf(const Pod& pod) {
  if (pod.owner.empty()) return {"Pod", pod.key.name.view()};
  const std::string_view owner = pod.owner.name.view();
  const std::string_view hash = pod.labels[names::kPodTemplateHash].view();
  if (pod.owner.kind == "ReplicaSet" && !hash.empty() && owner.size() > hash.size() + 1 &&
      owner.ends_with(hash)) {
    return {"Deployment", owner.substr(0, owner.size() - hash.size() - 1)};
  }
  return {pod.owner.kind.view(), owner};
}

}  // namespace berth
