#include "engine/offline/independence.h"

#include <algorithm>

#include "engine/cycle.h"

namespace berth {
namespace {

Cycle PrepareWithHints(const Pod& pod, const Profiles& profiles, const ClusterView& cluster) {
  return Cycle::Prepare(profiles.For(pod), {.pod = pod, .cluster = cluster, .wants_hints = true});
}

bool PassesOnAtLeast(size_t count, Cycle& cycle, NodeSpan nodes) {
  size_t passed = 0;
  for (size_t size = 2 * count; passed < count && !nodes.empty(); size *= 2) {
    const NodeSpan batch = nodes.first(std::min(size, nodes.size()));
    std::vector<const NodeInfo*> left(batch.begin(), batch.end());
    cycle.FilterInPlace(left);
    passed += left.size();
    nodes = nodes.subspan(batch.size());
  }
  return passed >= count;
}

}  // namespace

std::function<bool(const Pod&)> HintFor(const Pod& pod, const Profiles& profiles,
                                        const ClusterView& cluster) {
  return PrepareWithHints(pod, profiles, cluster).DependsOn();
}

bool FitInAnyOrder(std::span<const PodPtr> pods, const Profiles& profiles,
                   const ClusterView& cluster) {
  // Each pair is compared. A node's pods are fewer, and a zone's are not worth it.
  constexpr size_t kMaxPods = 256;
  if (pods.size() > std::min(kMaxPods, cluster.nodes().size())) return false;
  return std::ranges::all_of(pods, [&](const PodPtr& pod) {
    // A group holds room on other nodes, and volumes and devices may be shared between nodes.
    if (group::HasPodGroupSpec(*pod) || !pod->claims.empty() || dra::MayUseDevices(*pod, cluster))
      return false;
    Cycle cycle = PrepareWithHints(*pod, profiles, cluster);
    const std::function<bool(const Pod&)> depends_on = cycle.DependsOn();
    return std::ranges::none_of(
               pods, [&](const PodPtr& other) { return other != pod && depends_on(*other); }) &&
           PassesOnAtLeast(pods.size(), cycle, cluster.nodes());
  });
}

}  // namespace berth
