#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kube/model/cluster_view.h"
#include "kube/model/devices.h"

namespace berth::dra {

// The class that serves an extended resource on the nodes that do not list it. Null if none does.
const DeviceClass* ClassBacking(const Symbol& resource, const ClusterView& cluster);
// Whether the node gives pods that resource through DRA, if at all.
inline bool Serves(const NodeInfo& node, const Symbol& resource, const ClusterView& cluster) {
  return node.Allocatable(resource) == 0 && ClassBacking(resource, cluster) != nullptr;
}
// The extended resource that stands for a class: its own, or the one that every class has.
Symbol ResourceOf(const DeviceClass& device_class);
// The key of the claim for a pod's extended resources, whose name is generated.
ObjectKey ExtendedClaimKey(const Symbol& ns, const Symbol& pod_uid);

// A claim that has a device, or a share of it. Admin access holds nothing.
struct Holder {
  ObjectKey claim;
  const AllocatedDevice* use = nullptr;
  const ResourceClaim* stored = nullptr;  // Null while only a placed pod assumes the allocation.
};

struct Conflict {
  DeviceId device;
  ObjectKey other_claim;

  std::string Describe() const {
    return fmt::format("device {} is also in claim {}", device.ToString(), other_claim.ToString());
  }
};

// The devices that one node can use, in kube-scheduler's order, and what is left of them.
struct NodeDevices {
  struct Entry {
    const Device* device = nullptr;
    std::span<const Holder> holders;
    std::vector<Taint> taints;  // With those of DeviceTaintRules.
    int32_t takers = 0;         // Of all of it.
    int32_t sharers = 0;
    absl::InlinedVector<int64_t, 2> left;  // Of each capacity, if it is shareable.
    // The position of each counter that it consumes, from `first_counter`.
    std::span<const size_t> counters;
    size_t first_counter = 0;
  };

  bool HasCountersFor(const Entry& entry) const;
  // Whether a request could have it, or some of it.
  bool IsAvailable(const Entry& entry) const { return entry.takers == 0 && HasCountersFor(entry); }

  std::vector<Entry> entries;
  std::vector<int64_t> counters_left;
  std::vector<std::string> pool_faults;  // "pool D/P is being updated"
};

// The pools of devices, and the claims that hold them.
//
// A claim holds its stored allocation, and until it has one, what a placed pod assumes for it. A
// what-if that removes all of a claim's consumers releases it, as kube-controller-manager would. A
// real removal does not: the devices stay taken until the claim says otherwise.
class DeviceState final : public HistoryTracker {
 public:
  explicit DeviceState(const ClusterView& cluster);

  // Up to 1.34, kube-scheduler allocates from a pool that lacks some of its slices.
  NodeDevices On(const Node& node, bool with_incomplete_pools = false) const;
  // Changes whenever the node, its devices, their holders or a class does. Never 0.
  uint64_t VersionOf(const NodeInfo& node) const {
    return std::max(shared_version_, node.index() < versions_.size() ? versions_[node.index()] : 0);
  }

  AllocationPtr AllocationOf(const ObjectKey& claim) const;
  size_t CountConsumers(const ObjectKey& claim) const;
  // For one of the cluster's claims: a device that it has, and that another stored claim has too,
  // beyond what the device can share.
  std::optional<Conflict> ConflictOf(const ResourceClaim& claim) const;

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  using PoolKey = std::pair<Symbol, Symbol>;
  struct Pool {
    struct Member {
      const Device* device = nullptr;
      std::vector<size_t> counters;  // Positions in `counter_limits`.
    };

    void Rebuild();
    const Member* Find(const Symbol& device) const;

    PoolKey key;
    std::map<Symbol, const ResourceSlice*> slices;  // By name.
    absl::flat_hash_map<Symbol, std::vector<Holder>> holders;
    // The rest follows from the slices of the newest generation.
    std::vector<Member> members;
    std::vector<int64_t> counter_limits;
    std::vector<Symbol> nodes;
    bool spans_nodes = false;  // Some device is not of one named node.
    bool incomplete = false;
    bool has_binding_conditions = false;
    std::string invalid;
  };
  struct ClaimEntry {
    const ResourceClaim* stored = nullptr;                  // Only if it is allocated.
    std::vector<std::pair<Symbol, AllocationPtr>> assumed;  // By placed pods, with their UIDs.
    AllocationPtr counted;
  };

  void SliceChanged(const ResourceSlice& slice, bool added);
  void ClaimChanged(const ResourceClaim& claim, bool added);
  void SetRemoved(const Symbol& uid, bool removed);
  void Recount(const ObjectKey& claim);
  void AddTo(NodeDevices& devices, const Pool& pool, const Node& node) const;
  void Touch(const Pool& pool);
  void Touch(const Symbol& node);
  void EraseIfUnused(const Pool& pool);

  const ClusterView& cluster_;
  absl::node_hash_map<PoolKey, Pool> pools_;
  absl::flat_hash_map<Symbol, std::vector<const Pool*>> pools_by_node_;
  std::vector<const Pool*> spanning_pools_;
  absl::flat_hash_map<ObjectKey, ClaimEntry> claims_;
  absl::flat_hash_map<Symbol, std::vector<ObjectKey>> claims_by_consumer_;
  absl::flat_hash_set<Symbol> removed_;  // The consumers that a what-if has taken off their nodes.
  uint64_t last_version_ = 1;
  uint64_t shared_version_ = 1;
  std::vector<uint64_t> versions_;  // By NodeIndex.
};

}  // namespace berth::dra
