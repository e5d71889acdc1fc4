#pragma once

#include <absl/container/node_hash_map.h>

#include "kube/model/cluster_view.h"
#include "plugins/gpu_locality/device_plugin.h"

namespace berth::gpu {

// Each distinct topology annotation in the cluster, parsed once.
class Topologies final : public Tracker {
 public:
  explicit Topologies(const ClusterView& cluster) {
    cluster.ForEach<Node>([this](const Node& node) { ObjectChanged(Kind::kNode, nullptr, &node); });
  }

  // The annotation must be on a node of the cluster.
  const absl::StatusOr<DevicePlugin>& Of(const Symbol& annotation) const {
    return by_text_.at(annotation).plugin;
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind != Kind::kNode) return;
    if (after != nullptr) Count(after->annotations[names::kGpuTopology], 1);
    if (before != nullptr) Count(before->annotations[names::kGpuTopology], -1);
  }

 private:
  struct Entry {
    absl::StatusOr<DevicePlugin> plugin;
    int nodes = 0;
  };

  void Count(const Symbol& annotation, int change) {
    if (annotation.empty()) return;
    const auto [entry, added] = by_text_.try_emplace(annotation);
    if (added)
      entry->second.plugin = absl::StatusOr<DevicePlugin>(Topology::Parse(annotation.view()));
    entry->second.nodes += change;
    if (entry->second.nodes == 0) by_text_.erase(entry);
  }

  absl::node_hash_map<Symbol, Entry> by_text_;
};

}  // namespace berth::gpu
