#include "plugins/gpu_fragmentation/mix.h"

#include <fmt/format.h>

namespace berth::fragmentation {
namespace {

void AppendKey(const std::vector<Requirement>& requirements, std::string& text) {
  for (const Requirement& requirement : requirements) {
    text += fmt::format("{} {} {};", requirement.key, static_cast<int>(requirement.op),
                        fmt::join(requirement.values, ","));
  }
  text += '|';
}

// Text, so that equally heavy pools come in the same order in every run.
std::string PoolKey(const Pod& pod) {
  std::string key;
  AppendKey(pod.node_selector.requirements, key);
  if (!pod.required_node_affinity) return key;
  for (const NodeSelectorTerm& term : pod.required_node_affinity->terms) {
    AppendKey(term.labels.requirements, key);
    AppendKey(term.names, key);
  }
  return key;
}

}  // namespace

void Totals::Add(const Shape& shape, int pods) {
  gpus += shape.gpus * pods;
  cpu += absl::int128{shape.cpu} * pods;
  memory += absl::int128{shape.memory} * pods;
}

void Mix::Count(const Pod& pod, const Symbol& resource, int pods) {
  const Shape shape = Shape::AskedBy(pod, resource);
  totals_.Add(shape, pods);
  sizes_.Add(shape, shape.gpus * shape.gpus * pods);
  if (pod.node_selector.requirements.empty() && !pod.required_node_affinity) return;
  const std::string key = PoolKey(pod);
  if (pool_ranking_.Add(key, shape.gpus * pods) == 0) {
    pools_.erase(key);
  } else if (!pools_.contains(key)) {
    pools_[key] = {.selector = pod.node_selector, .affinity = pod.required_node_affinity};
  }
}

void Mix::ForgetNodes() {
  for (auto& [key, pool] : pools_) pool.nodes.reset();
}

std::vector<SizeDemand> Mix::LeadingSizes(size_t count) const {
  std::vector<SizeDemand> demands;
  sizes_.ForHeaviest(count, [&](const Shape& shape, int64_t weight) {
    demands.push_back({shape, weight / shape.gpus});
  });
  return demands;
}

std::vector<PoolDemand> Mix::LeadingPools(size_t count, const ClusterView& cluster) const {
  std::vector<PoolDemand> demands;
  pool_ranking_.ForHeaviest(count, [&](const std::string& key, int64_t gpus) {
    demands.push_back({pools_.at(key).NodesIn(cluster), gpus});
  });
  return demands;
}

NodeSpan Mix::Pool::NodesIn(const ClusterView& cluster) const {
  if (nodes) return *nodes;
  std::vector<const NodeInfo*>& found = nodes.emplace();
  for (const NodeInfo* node : cluster.nodes()) {
    if (selector.Matches(node->labels()) &&
        (!affinity || affinity->Matches(node->name(), node->labels()))) {
      found.push_back(node);
    }
  }
  return found;
}

const Mix& Mixes::Of(const Symbol& resource) const {
  const auto found = by_resource_.find(resource);
  return found == by_resource_.end() ? none_ : found->second;
}

void Mixes::ObjectChanged(Kind kind, const Object* before, const Object* after) {
  if (kind != Kind::kNode) return;
  if (before != nullptr && after != nullptr && before->labels == after->labels) return;
  for (auto& [resource, mix] : by_resource_) mix.ForgetNodes();
}

void Mixes::Count(const Pod& pod, int pods) {
  if (pod.BelongsToNode()) return;  // A DaemonSet's pod predicts no further demand.
  for (const auto& [resource, amount] : pod.request.total.others) {
    if (amount <= 0 || !IsExtendedResource(resource)) continue;
    Mix& mix = by_resource_[resource];
    mix.Count(pod, resource, pods);
    if (mix.totals().gpus == 0) by_resource_.erase(resource);
  }
}

}  // namespace berth::fragmentation
