#include "engine/offline/new_node.h"

#include <algorithm>

#include "kube/model/device_allocator.h"
#include "kube/model/devices.h"
#include "kube/model/pod_volumes.h"

namespace berth {
namespace {

template <typename T>
std::shared_ptr<T> CopyAs(const T& object, std::string_view name) {
  auto copy = std::make_shared<T>(object);
  copy->key.name = Symbol(name);
  copy->uid = Symbol(copy->key.ToString());
  return copy;
}

// Such as kubernetes.io/hostname or a CSI driver's topology key, and unlike a zone of the same
// name.
bool NamesNode(const Symbol& key, const Symbol& value, const Node& node) {
  const std::string_view name = key.view().substr(key.view().rfind('/') + 1);
  return (name.starts_with("node") || name.starts_with("host")) && !value.empty() &&
         (value == node.name() || value == node.labels[names::kHostname]);
}

void AddLocalStorage(const Node& model, const Symbol& name, WhatIf& what_if) {
  std::vector<ObjectPtr> copies;
  what_if.cluster().ForEach<StorageCapacity>([&](const StorageCapacity& capacity) {
    if (!capacity.Reaches(model)) return;
    auto copy = CopyAs(capacity, fmt::format("{}-{}", capacity.key.name, name));
    for (Requirement& requirement : copy->topology->requirements) {
      std::ranges::replace_if(
          requirement.values, [&](const Symbol& v) { return NamesNode(requirement.key, v, model); },
          name);
    }
    if (copy->topology != capacity.topology) copies.push_back(std::move(copy));
  });
  for (ObjectPtr& copy : copies) what_if.Apply(std::move(copy));
}

void AddDevices(const Node& model, const Symbol& name, WhatIf& what_if) {
  std::vector<ObjectPtr> copies;
  what_if.cluster().ForEach<dra::ResourceSlice>([&](const dra::ResourceSlice& slice) {
    if (slice.node != model.name()) return;
    auto copy = CopyAs(slice, fmt::format("{}-{}", slice.key.name, name));
    copy->node = name;
    copy->pool = slice.pool == model.name() ? name : Symbol(fmt::format("{}-{}", slice.pool, name));
    for (dra::Device& device : copy->devices) {
      device.id.pool = copy->pool;
      device.reach.node = name;
      device.taints.clear();
    }
    copies.push_back(std::move(copy));
  });
  for (ObjectPtr& copy : copies) what_if.Apply(std::move(copy));
}

// Otherwise the volume is on one machine, whose label a new node cannot take.
bool IsZonal(const NodeSelector& affinity) {
  return std::ranges::all_of(affinity.terms, [](const NodeSelectorTerm& term) {
    return std::ranges::all_of(term.labels.requirements, [](const Requirement& wanted) {
      return wanted.key.view().ends_with("zone") || wanted.key.view().ends_with("region");
    });
  });
}

void Satisfy(const LabelSelector& selector, Labels& labels) {
  for (const Requirement& wanted : selector.requirements) {
    if (wanted.Matches(labels) || wanted.key == names::kHostname) continue;
    if (wanted.op == Operator::kExists) labels.Set(wanted.key, Symbol("true"));
    if (wanted.op == Operator::kIn && !wanted.values.empty())
      labels.Set(wanted.key, wanted.values[0]);
  }
}

}  // namespace

NodePtr NodeMadeFor(const Pod& pod, const Node* beside, const ClusterView& cluster) {
  auto node = std::make_shared<Node>();
  node->key.name = Symbol("node");
  node->allocatable = pod.request.total;
  node->declared_features = pod.node_features;
  for (const auto& [resource, amount] : node->allocatable.others) {
    if (IsAccountedByHami(resource)) return nullptr;
  }
  for (const Symbol& key : {names::kZone, names::kRegion}) {
    if (beside != nullptr && beside->labels.Has(key)) node->labels.Set(key, beside->labels[key]);
  }
  const auto satisfy = [&](const std::optional<NodeSelector>& affinity) {
    if (affinity && !affinity->terms.empty()) Satisfy(affinity->terms[0].labels, node->labels);
  };
  Satisfy(pod.node_selector, node->labels);
  satisfy(pod.required_node_affinity);
  for (const auto& [claim, volume] : cluster.Track<VolumeAssumptions>().Resolve(pod).bound) {
    if (volume->node_affinity && !IsZonal(*volume->node_affinity)) return nullptr;
    satisfy(volume->node_affinity);
  }
  return node;
}

dra::PodDevicesPtr FirstFitOnItsNode(const Pod& pod, const ClusterView& cluster) {
  const auto claims = dra::PodClaims::Of(pod, cluster, dra::AllocatedBy::kSimulation);
  if (claims.empty() || !claims.errors.empty()) return nullptr;
  int64_t budget = dra::Allocator::kBudget;
  dra::Allocator allocator(claims, *cluster.FindNode(pod.node_name.view()), cluster, budget);
  return allocator.FirstFit() == dra::Allocator::Outcome::kAllocated ? allocator.Result() : nullptr;
}

Symbol NewNodeName(const Symbol& like, const ClusterView& cluster, int& number) {
  while (true) {
    const std::string name = fmt::format("{}-new-{}", like, number++);
    if (cluster.FindNode(name) == nullptr) return Symbol(name);
  }
}

void AddNodeLike(const Node& model, const Symbol& name, WhatIf& what_if) {
  const auto node = CopyAs(model, name.view());
  for (const auto& [key, value] : model.labels) {
    if (NamesNode(key, value, model)) node->labels.Set(key, name);
  }
  node->labels.Set(names::kHostname, name);
  node->annotations.Erase(names::kGpusInUse);
  node->images.clear();
  node->addresses.clear();
  node->unschedulable = node->not_ready = node->deleting = false;
  std::erase_if(node->taints,
                [](const Taint& taint) { return taint.MeansUnhealthy() || taint.MeansLeaving(); });
  what_if.Apply(node);

  if (const auto* csi_node = what_if.cluster().Find<CsiNode>(model.key))
    what_if.Apply(CopyAs(*csi_node, name.view()));
  AddLocalStorage(model, name, what_if);
  AddDevices(model, name, what_if);
}

void AddNodeLike(const Symbol& like, const Symbol& name, WhatIf& what_if) {
  const NodeInfo& model = *what_if.cluster().FindNode(like.view());
  AddNodeLike(model.node(), name, what_if);
  for (const PodPtr& pod : model.pods()) {
    if (!pod->BelongsToNode() || pod->deleting) continue;
    const auto copy = CopyAs(*pod, fmt::format("{}-{}", pod->key.name, name));
    copy->node_name = name;
    copy->generated_claims = {};
    copy->devices = FirstFitOnItsNode(*copy, what_if.cluster());
    what_if.Apply(copy);
  }
}

}  // namespace berth
