#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kube/model/cluster_view.h"
#include "kube/model/free_volumes.h"
#include "kube/model/storage.h"

namespace berth {

class VolumeAssumptions;

// A pod's claims, sorted by what must happen to each before the pod can run.
struct PodVolumes {
  enum class Fault : uint8_t { kNoClaim, kDeleting, kNoClass, kNoVolume, kUnboundImmediate };

  struct ClaimError {
    Fault fault;
    Symbol claim;
    Symbol missing;  // The class or volume, where the fault is about one.

    std::string Describe() const;
  };
  struct Bound {
    const Claim* claim = nullptr;
    const Volume* volume = nullptr;
  };
  // Unbound, of a WaitForFirstConsumer class.
  struct Delayed {
    const Claim* claim = nullptr;
    const StorageClass* storage_class = nullptr;
    Symbol pinned_to;  // The node where it is already being provisioned.
    // The existing volumes that would do: one that is set aside for it, or else any that is free.
    const Volume* only = nullptr;
    const VolumeAssumptions* any_of = nullptr;

    bool has_candidates() const { return only != nullptr || any_of != nullptr; }
    // The smallest of them that the node can reach, other than those in `except`. Null if none.
    const Volume* MatchOn(const Node& node, std::span<const Volume* const> except = {}) const;
  };

  // Why one claim cannot be used on one node.
  struct Conflict {
    enum class Why : uint8_t { kAffinity, kZone, kPinned, kNoMatch, kTopology };

    Why why;
    const Bound* bound = nullptr;  // For kAffinity and kZone; otherwise `delayed` is set.
    const Delayed* delayed = nullptr;

    std::string_view Reason() const;
  };
  struct NodeFit {
    absl::InlinedVector<Conflict, 2> conflicts;
    absl::InlinedVector<const Delayed*, 2> to_provision;
  };

  std::vector<ClaimError> errors;
  std::vector<Bound> bound;
  std::vector<Delayed> delayed;  // Smallest first, the order in which they pick volumes.

  // For each waiting claim, the existing volume that it would take on `node`, or null.
  absl::InlinedVector<const Volume*, 4> MatchOn(const Node& node) const;
  NodeFit On(const Node& node) const;
};

// The volumes that placed pods will bind or provision, until the API server shows the result:
// kube-scheduler's assume cache for claims.
class VolumeAssumptions final : public HistoryTracker {
 public:
  struct Assumption {
    Symbol node;
    Symbol volume;  // The existing volume that it takes; empty if one will be provisioned.
    Symbol storage_class;
    int64_t bytes = 0;
    absl::flat_hash_set<Symbol> pods;
  };

  explicit VolumeAssumptions(const ClusterView& cluster);

  // The result points into the cluster and the pod.
  PodVolumes Resolve(const Pod& pod) const;
  // The default class for a claim that names none. Null if there is no such class.
  const StorageClass* ClassOf(const Claim& claim) const;
  // The free volume that is reserved for the claim, or else the smallest that would do, wherever it
  // is. Null if there is none.
  const Volume* BestFor(const Claim& claim, const Symbol& storage_class) const;
  const absl::flat_hash_map<ObjectKey, Assumption>& by_claim() const { return by_claim_; }

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  friend struct PodVolumes::Delayed;

  bool IsUsable(const Volume& volume, const Claim& claim) const;
  void Classify(const Claim& claim, PodVolumes& volumes) const;
  PodVolumes::Delayed Delay(const Claim& claim, const StorageClass& storage_class) const;
  void Forget(const ObjectKey& claim);
  void SetUnbound(const Volume* volume, bool unbound);

  const ClusterView& cluster_;
  absl::flat_hash_map<ObjectKey, Assumption> by_claim_;
  absl::flat_hash_set<Symbol> taken_volumes_;
  absl::flat_hash_set<const Volume*> unbound_volumes_;
  FreeVolumes free_;  // The same, indexed.
};

}  // namespace berth
