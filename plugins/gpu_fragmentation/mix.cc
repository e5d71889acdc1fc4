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
std::string PoolKey(const Pod& pod, const dra::Selectors& devices) {
  std::string key;
  for (const auto& selector : devices.all) key += selector->expression().str() + '|';
  AppendKey(pod.node_selector.requirements, key);
  if (!pod.required_node_affinity) return key;
  for (const NodeSelectorTerm& term : pod.required_node_affinity->terms) {
    AppendKey(term.labels.requirements, key);
    AppendKey(term.names, key);
  }
  return key;
}

int64_t WeightPerGpu(const Shape& shape) { return std::max<int64_t>(shape.gpus / kWholeGpu, 1); }

}  // namespace

void Totals::Add(const Shape& shape, int pods) {
  gpus += shape.gpus * pods;
  cpu += absl::int128{shape.cpu} * pods;
  memory += absl::int128{shape.memory} * pods;
}

void Mix::Count(const Pod& pod, const Shape& shape, const dra::Selectors& devices, int pods) {
  totals_.Add(shape, pods);
  sizes_.Add(shape, shape.gpus * WeightPerGpu(shape) * pods);
  if (pod.node_selector.requirements.empty() && !pod.required_node_affinity && devices.all.empty())
    return;
  const std::string key = PoolKey(pod, devices);
  if (pool_ranking_.Add(key, shape.gpus * pods) == 0) {
    pools_.erase(key);
  } else if (!pools_.contains(key)) {
    pools_[key] = {pod.node_selector, pod.required_node_affinity, devices};
  }
}

void Mix::ForgetNodes() {
  for (auto& [key, pool] : pools_) pool.nodes.reset();
}

std::vector<SizeDemand> Mix::LeadingSizes(size_t count) const {
  std::vector<SizeDemand> demands;
  sizes_.ForHeaviest(count, [&](const Shape& shape, int64_t weight) {
    demands.push_back({shape, weight / WeightPerGpu(shape)});
  });
  return demands;
}

std::vector<PoolDemand> Mix::LeadingPools(size_t count, const ClusterView& cluster,
                                          Supply& supply) const {
  std::vector<PoolDemand> demands;
  pool_ranking_.ForHeaviest(count, [&](const std::string& key, int64_t gpus) {
    demands.push_back({pools_.at(key).NodesIn(cluster, supply), gpus});
  });
  return demands;
}

NodeSpan Mix::Pool::NodesIn(const ClusterView& cluster, Supply& supply) const {
  if (nodes) return *nodes;
  std::vector<const NodeInfo*>& found = nodes.emplace();
  for (const NodeInfo* node : cluster.nodes()) {
    const dra::Device* gpu = devices.all.empty() ? nullptr : supply.On(*node).first;
    const bool selected =
        devices.all.empty() ||
        (gpu != nullptr && devices.Evaluate(*gpu).outcome == dra::Selector::Outcome::kTrue);
    if (selected && selector.Matches(node->labels()) &&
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
  if (kind != Kind::kNode && kind != Kind::kResourceSlice) return;
  if (kind == Kind::kNode && before != nullptr && after != nullptr &&
      before->labels == after->labels)
    return;
  for (auto& [resource, mix] : by_resource_) mix.ForgetNodes();
}

Symbol Mixes::LargestOfDra() const {
  std::pair<int64_t, Symbol> largest;
  for (const auto& [resource, mix] : by_resource_) {
    if (dra::ClassBacking(resource, cluster_) != nullptr)
      largest = std::max(largest, {mix.totals().gpus, resource});
  }
  return largest.second;
}

Mixes::Asks Mixes::ShapedAsksOf(const Pod& pod, const NodeInfo& node) const {
  Asks asks;
  if (pod.BelongsToNode()) return asks;  // A DaemonSet's pod predicts no further demand.
  for (Ask& ask : AsksOf(pod, cluster_)) {
    const bool may_share = !pod.resource_claims.empty() && ask.count == 1 && node.exists();
    const Shape shape =
        ask.ShapeOn(may_share ? Supply(ask.resource, cluster_).On(node).first : nullptr, pod);
    asks.emplace_back(std::move(ask), shape);
  }
  return asks;
}

void Mixes::PodPlaced(const Pod& pod, const NodeInfo& node) {
  Asks asks = ShapedAsksOf(pod, node);
  Count(pod, asks, 1);
  if (!pod.resource_claims.empty()) counted_[pod.uid] = std::move(asks);
}

void Mixes::PodRemoved(const Pod& pod, const NodeInfo& node) {
  const auto counted = counted_.extract(pod.uid);
  Count(pod, counted ? counted.mapped() : ShapedAsksOf(pod, node), -1);
}

void Mixes::Count(const Pod& pod, const Asks& asks, int pods) {
  for (const auto& [ask, shape] : asks) {
    Mix& mix = by_resource_[ask.resource];
    mix.Count(pod, shape, ask.selectors, pods);
    if (mix.totals().gpus == 0) by_resource_.erase(ask.resource);
  }
}

}  // namespace berth::fragmentation
