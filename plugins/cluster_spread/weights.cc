#include "plugins/cluster_spread/weights.h"

#include <algorithm>

#include "kube/model/device_state.h"
#include "kube/model/pod_volumes.h"

namespace berth::spread {
namespace {

bool CanBeServedOn(const PodVolumes::Delayed& delayed, const Node& node) {
  if (!delayed.pinned_to.empty()) return delayed.pinned_to == node.name();
  return (delayed.storage_class->CanProvision() && delayed.storage_class->Allows(node)) ||
         delayed.MatchOn(node) != nullptr;
}

// Whether only other pods could keep this one off the node.
bool CouldEverRun(const Pod& pod, const PodVolumes& volumes, const NodeInfo& info) {
  const Node& node = info.node();
  if (!pod.MayUse(node)) return false;
  const Resources& asked = pod.request.total;
  const Resources& total = info.allocatable();
  return asked.cpu <= total.cpu && asked.memory <= total.memory &&
         std::ranges::all_of(volumes.bound,
                             [&](const PodVolumes::Bound& bound) {
                               return bound.volume->AffinityAllows(node) &&
                                      bound.volume->ZoneAllows(node);
                             }) &&
         std::ranges::all_of(volumes.delayed, [&](const PodVolumes::Delayed& delayed) {
           return CanBeServedOn(delayed, node);
         });
}

// An extended resource that no node has is one that kube-scheduler was told to ignore. One that a
// DeviceClass backs need not be listed by a node.
std::vector<std::pair<Symbol, int64_t>> CountedExtras(const Pod& pod, const ClusterView& cluster) {
  auto extras = pod.request.total.others;
  std::erase_if(extras, [&](const auto& extra) {
    return !cluster.Offers(extra.first) || dra::ClassBacking(extra.first, cluster) != nullptr;
  });
  return extras;
}

bool LacksAHardLevel(std::span<const DomainId> path, const Levels& levels, const DomainTree& tree) {
  for (size_t level = 0; level < levels.size(); ++level) {
    if (levels[level].max_skew && !tree.Labelled(path[level])) return true;
  }
  return false;
}

Weights Weigh(const Pod& pod, const ClusterView& cluster, const Levels& levels,
              const DomainTree& tree, const Symbol& weight_by) {
  const PodVolumes volumes =
      pod.claims.empty() ? PodVolumes() : cluster.Track<VolumeAssumptions>().Resolve(pod);
  const auto extras = CountedExtras(pod, cluster);
  Weights weights(tree.size());
  for (const NodeInfo* node : cluster.nodes()) {
    const auto too_small = [&](const auto& extra) {
      return extra.second > node->Allocatable(extra.first);
    };
    if (LacksAHardLevel(tree.PathOf(*node), levels, tree) || !CouldEverRun(pod, volumes, *node) ||
        std::ranges::any_of(extras, too_small)) {
      continue;
    }
    const int64_t size = weight_by.empty() ? 0 : node->Allocatable(weight_by);
    for (const DomainId domain : tree.PathOf(*node))
      weights[domain] = std::max<int64_t>(SaturatingAdd(weights[domain], size), 1);
  }
  return weights;
}

}  // namespace

std::shared_ptr<const Weights> DomainWeights::For(const Pod& pod, const Levels& levels,
                                                  const DomainTree& tree,
                                                  const Symbol& weight_by) const {
  constexpr size_t kMaxCached = 32;
  const auto weigh = [&] {
    return std::make_shared<const Weights>(Weigh(pod, cluster_, levels, tree, weight_by));
  };
  if (!pod.claims.empty()) return weigh();
  CacheKey key{
      levels,         weight_by, pod.request.total, pod.node_selector, pod.required_node_affinity,
      pod.tolerations};
  for (const auto& [asked, weights] : cache_) {
    if (asked == key) return weights;
  }
  if (cache_.size() == kMaxCached) cache_.pop_back();
  return cache_.emplace_front(std::move(key), weigh()).second;
}

void DomainWeights::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind != Kind::kNode) return;
  const auto* was = static_cast<const Node*>(before);
  const auto* is = static_cast<const Node*>(after);
  const bool only_a_heartbeat = was != nullptr && is != nullptr && was->labels == is->labels &&
                                was->taints == is->taints && was->allocatable == is->allocatable &&
                                was->unschedulable == is->unschedulable;
  if (!only_a_heartbeat) cache_.clear();
}

}  // namespace berth::spread
