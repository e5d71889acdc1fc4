#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <string>
#include <vector>

#include "kube/model/cluster_state.h"
#include "kube/model/storage.h"

namespace berth {

// A pod's claims, sorted by what must happen to each before the pod can run.
struct PodVolumes {
  enum class Fault : uint8_t { kNoClaim, kDeleting, kNoClass, kNoVolume, kUnboundImmediate };

  struct Faulty {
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
  struct Waiting {
    const Claim* claim = nullptr;
    const StorageClass* storage_class = nullptr;
    Symbol pinned_to;                       // The node where it is already being provisioned.
    std::vector<const Volume*> candidates;  // Existing volumes that would do, smallest first.
  };

  // What keeps one claim from serving on one node.
  struct Obstacle {
    enum class Why : uint8_t { kAffinity, kZone, kPinned, kNoMatch, kTopology };

    Why why;
    const Bound* bound = nullptr;  // For the first two.
    const Waiting* waiting = nullptr;

    std::string_view Reason() const;
  };
  struct Outlook {
    absl::InlinedVector<Obstacle, 2> obstacles;
    absl::InlinedVector<const Waiting*, 2> to_provision;
  };

  std::vector<Faulty> faulty;
  std::vector<Bound> bound;
  std::vector<Waiting> waiting;  // Smallest first, the order in which they pick volumes.

  // For each waiting claim, the existing volume that it would take on `node`, or null.
  absl::InlinedVector<const Volume*, 4> MatchOn(const Node& node) const;
  Outlook On(const Node& node) const;
};

// What placed pods will do with their unbound claims, until the API server shows it.
class VolumeAssumptions final : public Tracker {
 public:
  struct Assumption {
    Symbol node;
    Symbol volume;  // The existing volume that it takes; empty if one will be provisioned.
    Symbol storage_class;
    int64_t bytes = 0;
    absl::flat_hash_set<Symbol> pods;
  };

  explicit VolumeAssumptions(const ClusterState& cluster);

  // The result points into the cluster and the pod.
  PodVolumes Resolve(const Pod& pod) const;
  // The default class for a claim that names none. Null if there is no such class.
  const StorageClass* ClassOf(const Claim& claim) const;
  // The free volumes that would do, smallest first.
  std::vector<const Volume*> CandidatesFor(const Claim& claim, const Symbol& storage_class) const;
  const absl::flat_hash_map<ObjectKey, Assumption>& by_claim() const { return by_claim_; }

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  void Sort(const Claim& claim, PodVolumes& volumes) const;
  PodVolumes::Waiting Await(const Claim& claim, const StorageClass& storage_class) const;
  void Forget(const ObjectKey& claim);

  const ClusterState& cluster_;
  absl::flat_hash_map<ObjectKey, Assumption> by_claim_;
  absl::flat_hash_set<Symbol> taken_volumes_;
  absl::flat_hash_set<const Volume*> unbound_volumes_;
};

}  // namespace berth
