#include "kube/model/node_info.h"

namespace berth {

void NodeInfo::SetNode(NodePtr node) {
  allocatable_ = node ? node->allocatable : Resources();
  repels_ = node && (node->unschedulable || !node->taints.empty());
  node_ = std::move(node);
}

void NodeInfo::AddPod(PodPtr pod) {
  Count(*pod);
  pods_.push_back(std::move(pod));
}

void NodeInfo::Count(const Pod& pod) {
  requested_.Add(pod.request.total);
  const CpuAndMemory& scored = pod.request.scored_held;
  scored_requested_.cpu = SaturatingAdd(scored_requested_.cpu, scored.cpu);
  scored_requested_.memory = SaturatingAdd(scored_requested_.memory, scored.memory);
}

void NodeInfo::RemovePod(const Pod& pod) {
  std::erase_if(pods_, [&](const PodPtr& held) { return held.get() == &pod; });
  if (requested_.Saturated() || scored_requested_.cpu == kMaxAmount ||
      scored_requested_.memory == kMaxAmount) {
    requested_ = {};
    scored_requested_ = {};
    for (const PodPtr& held : pods_) Count(*held);
    return;
  }
  requested_.Subtract(pod.request.total);
  scored_requested_.cpu -= pod.request.scored_held.cpu;
  scored_requested_.memory -= pod.request.scored_held.memory;
}

}  // namespace berth
