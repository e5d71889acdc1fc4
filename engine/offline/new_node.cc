#include "engine/offline/new_node.h"

#include <algorithm>

#include "kube/model/storage.h"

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

}  // namespace

Symbol NewNodeName(const Symbol& like, const ClusterView& cluster, int& number) {
  while (true) {
    const std::string name = fmt::format("{}-new-{}", like, number++);
    if (cluster.FindNode(name) == nullptr) return Symbol(name);
  }
}

void AddNodeLike(const Symbol& like, const Symbol& name, WhatIf& what_if) {
  const ClusterView& cluster = what_if.cluster();
  const NodeInfo& model = *cluster.FindNode(like.view());
  const auto node = CopyAs(model.node(), name.view());
  for (const auto& [key, value] : model.labels()) {
    if (NamesNode(key, value, model.node())) node->labels.Set(key, name);
  }
  node->annotations.Erase(names::kGpusInUse);
  node->images.clear();
  node->unschedulable = false;
  std::erase_if(node->taints, [](const Taint& taint) { return taint.IsCondition(); });
  what_if.Apply(node);

  if (const auto* csi_node = cluster.Find<CsiNode>(model.node().key))
    what_if.Apply(CopyAs(*csi_node, name.view()));
  AddLocalStorage(model.node(), name, what_if);
  for (const PodPtr& pod : model.pods()) {
    if (!pod->BelongsToNode() || pod->deleting) continue;
    const auto copy = CopyAs(*pod, fmt::format("{}-{}", pod->key.name, name));
    copy->node_name = name;
    what_if.Apply(copy);
  }
}

}  // namespace berth
