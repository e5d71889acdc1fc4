#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "kube/model/node.h"
#include "kube/model/object.h"
#include "kube/model/selector.h"

namespace berth {

// A set of these bits is an object's access modes.
enum AccessMode : uint8_t {
  kReadWriteOnce = 1,
  kReadOnlyMany = 2,
  kReadWriteMany = 4,
  kReadWriteOncePod = 8,
};

// A PersistentVolumeClaim.
struct Claim : ObjectOf<Kind::kClaim> {
  std::optional<Symbol> storage_class;  // Unset asks for the default class; empty asks for none.
  int64_t bytes = 0;
  uint8_t access_modes = 0;
  bool block = false;
  std::optional<LabelSelector> selector;
  Symbol volume;         // The PersistentVolume that it names.
  Symbol selected_node;  // Where kube-scheduler asked for it to be provisioned.
  bool binding = false;  // It names a volume, but the controller has yet to agree.
  bool lost = false;
  bool pending = false;  // Its status says so.

  // From a manifest, and not yet seen by an API server or a provisioner.
  bool IsNew() const { return !stored && !pending && volume.empty() && selected_node.empty(); }
};

using ClaimPtr = std::shared_ptr<const Claim>;

// A PersistentVolume.
struct Volume : ObjectOf<Kind::kVolume> {
  Symbol storage_class;
  int64_t bytes = 0;
  uint8_t access_modes = 0;
  bool block = false;
  bool available = false;
  bool released = false;  // Its claim was deleted, and it still has that claim's data.
  ObjectKey claim;        // The claim that holds or has reserved it.
  Symbol claim_uid;
  std::optional<NodeSelector> node_affinity;
  Symbol csi_driver;
  Symbol csi_handle;
  bool host_path = false;
  bool in_tree = false;  // csi_driver is the one that its built-in type migrates to.

  bool AffinityAllows(const Node& node) const;
  // The older way to pin a volume: zone and region labels on it.
  bool ZoneAllows(const Node& node) const;
};

struct StorageClass : ObjectOf<Kind::kStorageClass> {
  Symbol provisioner;
  Symbol csi_driver;  // The provisioner, unless that is a built-in one.
  bool waits_for_consumer = false;
  bool is_default = false;
  std::optional<NodeSelector> allowed_topologies;

  bool CanProvision() const {
    return !provisioner.empty() && provisioner != "kubernetes.io/no-provisioner";
  }
  bool Allows(const Node& node) const {
    return !allowed_topologies || allowed_topologies->Matches(node.name(), node.labels);
  }
};

struct CsiDriver : ObjectOf<Kind::kCsiDriver> {
  bool publishes_capacity = false;
  bool attach_required = true;
  bool required_on_node = false;  // preventPodSchedulingIfMissing.
};

struct CsiNode : ObjectOf<Kind::kCsiNode> {
  struct Driver {
    Symbol name;
    std::optional<int32_t> most_volumes;
    std::vector<Symbol> topology_keys;
  };

  std::vector<Driver> drivers;

  const Driver* Find(const Symbol& name) const;
};

struct VolumeAttachment : ObjectOf<Kind::kVolumeAttachment> {
  Symbol driver;
  Symbol node;
  Symbol volume;
};

// A CSIStorageCapacity: the room that one class has in one part of the cluster.
struct StorageCapacity : ObjectOf<Kind::kStorageCapacity> {
  Symbol storage_class;
  std::optional<LabelSelector> topology;  // Unset reaches no node.
  std::optional<int64_t> free_bytes;
  std::optional<int64_t> largest_volume;
  absl::Time written = absl::InfinitePast();

  bool Reaches(const Node& node) const { return topology && topology->Matches(node.labels); }
};

// A Longhorn Replica: one copy of a volume's data.
struct VolumeReplica : ObjectOf<Kind::kVolumeReplica> {
  Symbol volume_handle;
  Symbol node;
  bool healthy = false;
};

}  // namespace berth
