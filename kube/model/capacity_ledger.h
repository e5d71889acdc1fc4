#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <optional>
#include <vector>

#include "kube/model/cluster_view.h"
#include "kube/model/storage.h"

namespace berth {

// What a CSIStorageCapacity of the class allows. Either figure may be unknown.
struct CapacityBounds {
  std::optional<int64_t> total;
  std::optional<int64_t> largest_volume;

  static CapacityBounds Of(const StorageCapacity& capacity, const StorageClass& storage_class);
};

// Indexes CSIStorageCapacity objects by the nodes that they reach, and counts the bytes that recent
// claims have consumed and that the objects do not show yet.
//
// A claim counts from its pod's booking until its volume exists and the capacity object reflects
// it. Nothing in the API says when that is, so the ledger takes the first of: the capacity has
// fallen by the claim's size; it was rewritten well after the volume was made; five minutes have
// passed.
class CapacityLedger final : public HistoryTracker {
 public:
  using Segments = absl::InlinedVector<const StorageCapacity*, 2>;
  using Consumed = absl::flat_hash_map<const StorageCapacity*, int64_t>;

  explicit CapacityLedger(const ClusterView& cluster);

  // Whether the class's driver publishes capacity at all.
  bool Limits(const StorageClass& storage_class) const;
  Segments SegmentsOf(const Symbol& storage_class, const Node& node) const;
  Consumed Unreflected() const;

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  // A claim that kube-scheduler has sent to a node.
  struct Demand {
    Symbol storage_class;
    Symbol node;
    int64_t bytes = 0;
    int64_t reflected =
        0;  // The part of `bytes` that the capacity shows. Used once the volume exists.
    absl::Time provisioned = absl::InfiniteFuture();
    absl::Time forget_at = absl::InfiniteFuture();
  };
  // A class's capacity objects, by one label that each requires of a node.
  struct ClassIndex {
    absl::flat_hash_map<Symbol, absl::flat_hash_map<Symbol, Segments>> by_label;
    Segments others;

    Segments& BucketFor(const StorageCapacity& capacity);
    void Prune();
  };

  void PruneExpired();
  void ClaimChanged(const Claim* before, const Claim& claim);
  void FoundProvisioned(const Claim& claim, Demand demand);
  void CapacityChanged(const StorageCapacity* before, const StorageCapacity* after);
  void ApplyDrop(const StorageCapacity& capacity, int64_t drop);
  Segments SegmentsOf(const Symbol& storage_class, const Symbol& node) const;

  const ClusterView& cluster_;
  absl::flat_hash_map<Symbol, ClassIndex> by_class_;
  absl::flat_hash_map<ObjectKey, Demand> demands_;  // By claim. Readers skip the expired.
  absl::Time next_prune_ = absl::InfinitePast();
};

}  // namespace berth
