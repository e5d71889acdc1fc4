#include "engine/offline/provisioning.h"

#include <algorithm>

#include "kube/model/capacity_ledger.h"
#include "kube/model/describe.h"
#include "kube/model/pod_volumes.h"

namespace berth {
namespace {

struct ClaimAndVolume {
  std::shared_ptr<Claim> claim;
  std::shared_ptr<Volume> volume;
};

ClaimAndVolume Pair(const Claim& claim, Volume volume) {
  ClaimAndVolume binding{std::make_shared<Claim>(claim),
                         std::make_shared<Volume>(std::move(volume))};
  binding.claim->volume = binding.volume->key.name;
  binding.claim->selected_node = {};
  binding.volume->claim = claim.key;
  binding.volume->available = false;
  return binding;
}

Volume VolumeFor(const Claim& claim, const StorageClass& storage_class,
                 std::optional<NodeSelector> reach) {
  Volume volume;
  volume.csi_handle = volume.key.name =
      Symbol(fmt::format("pv-{}-{}", claim.key.ns, claim.key.name));
  volume.storage_class = storage_class.key.name;
  volume.bytes = claim.bytes;
  volume.access_modes = claim.access_modes;
  volume.csi_driver = storage_class.csi_driver;
  volume.node_affinity = std::move(reach);
  return volume;
}

// The new volume's node affinity: the CSIStorageCapacity's topology, or else the driver's topology
// keys, or else the zone.
std::optional<NodeSelector> ReachFrom(const Node& node, const StorageClass& storage_class,
                                      const StorageCapacity* capacity, const ClusterView& cluster) {
  LabelSelector reach = capacity != nullptr ? *capacity->topology : LabelSelector();
  const auto* csi_node = cluster.Find<CsiNode>(node.key);
  const CsiNode::Driver* driver =
      csi_node != nullptr ? csi_node->Find(storage_class.csi_driver) : nullptr;
  for (const Symbol& key : driver != nullptr ? driver->topology_keys : std::vector{names::kZone}) {
    const Symbol* value = node.labels.Find(key);
    if (capacity == nullptr && value != nullptr)
      reach.requirements.push_back({.key = key, .values = {*value}});
  }
  if (reach.requirements.empty()) return std::nullopt;
  return NodeSelector{{{.labels = std::move(reach)}}};
}

void ApplyBinding(ClaimAndVolume binding, WhatIf& what_if) {
  what_if.Apply(std::move(binding.volume));
  what_if.Apply(std::move(binding.claim));
}

}  // namespace

void ProvisionImmediate(const Claim& claim, WhatIf& what_if) {
  const auto& assumptions = what_if.cluster().Track<VolumeAssumptions>();
  const StorageClass* storage_class = assumptions.ClassOf(claim);
  if (!claim.volume.empty() || (storage_class != nullptr && storage_class->waits_for_consumer))
    return;
  const Symbol name =
      storage_class != nullptr ? storage_class->key.name : claim.storage_class.value_or(Symbol());
  if (const Volume* existing = assumptions.BestFor(claim, name)) {
    ApplyBinding(Pair(claim, *existing), what_if);
  } else if (storage_class != nullptr && storage_class->CanProvision()) {
    ApplyBinding(Pair(claim, VolumeFor(claim, *storage_class, storage_class->allowed_topologies)),
                 what_if);
  }
}

std::optional<Reason> ProvisionFor(const Pod& pod, const Node& node, WhatIf& what_if) {
  if (pod.claims.empty()) return std::nullopt;
  const ClusterView& cluster = what_if.cluster();
  const auto& ledger = cluster.Track<CapacityLedger>();
  const PodVolumes volumes = cluster.Track<VolumeAssumptions>().Resolve(pod);
  const auto existing = volumes.MatchOn(node);
  std::vector<ClaimAndVolume> bindings;
  absl::flat_hash_map<ObjectKey, int64_t> consumed;
  for (size_t i = 0; i < existing.size(); ++i) {
    const Claim& claim = *volumes.delayed[i].claim;
    const StorageClass& storage_class = *volumes.delayed[i].storage_class;
    if (existing[i] != nullptr) {
      bindings.push_back(Pair(claim, *existing[i]));
      continue;
    }
    const auto left = [&](const StorageCapacity* c) {
      return CapacityBounds::Of(*c, storage_class).total.value_or(kMaxAmount) - consumed[c->key];
    };
    const auto segments = ledger.Limits(storage_class)
                              ? ledger.SegmentsOf(storage_class.key.name, node)
                              : CapacityLedger::Segments();
    const StorageCapacity* capacity =
        segments.empty() ? nullptr : std::ranges::max(segments, {}, left);
    if (capacity != nullptr && left(capacity) < claim.bytes) {
      return Reason{
          Symbol("VolumeBinding"), "its claims fit the chosen node only one at a time",
          fmt::format(
              "kube-scheduler would choose node {}, where claim {} finds {} left for its {}",
              node.name(), claim.key.name, FormatBytes(left(capacity)), FormatBytes(claim.bytes))};
    }
    if (capacity != nullptr) consumed[capacity->key] += claim.bytes;
    bindings.push_back(Pair(
        claim, VolumeFor(claim, storage_class, ReachFrom(node, storage_class, capacity, cluster))));
  }
  for (ClaimAndVolume& binding : bindings) ApplyBinding(std::move(binding), what_if);
  for (const auto& entry : consumed) {
    what_if.Edit<StorageCapacity>(entry.first, [&](StorageCapacity& capacity) {
      if (!capacity.free_bytes) return;
      capacity.free_bytes = std::max<int64_t>(*capacity.free_bytes - entry.second, 0);
      if (capacity.largest_volume)
        capacity.largest_volume = std::min(capacity.largest_volume, capacity.free_bytes);
    });
  }
  return std::nullopt;
}

}  // namespace berth
