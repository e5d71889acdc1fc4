#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/numeric/int128.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/model/cluster_view.h"
#include "plugins/gpu_fragmentation/gpus.h"
#include "plugins/gpu_fragmentation/ranking.h"

namespace berth::fragmentation {

// Sums over pods. They are exact, so that a removal undoes a placement.
struct Totals {
  int64_t gpus = 0;
  absl::int128 cpu = 0;
  absl::int128 memory = 0;

  void Add(const Shape& shape, int pods);
};

// The GPUs that some pods hold, who all ask for one shape or all insist on the same nodes.
struct SizeDemand {
  Shape shape;
  int64_t gpus = 0;
};
struct PoolDemand {
  NodeSpan nodes;
  int64_t gpus = 0;
};

// The placed pods that hold one kind of GPU.
class Mix {
 public:
  // `pods` is 1 or -1.
  void Count(const Pod& pod, const Shape& shape, const dra::Selectors& devices, int pods);
  void ForgetNodes();

  const Totals& totals() const { return totals_; }
  // A large pod is rare and yet the hardest to make room for, so its GPUs count as their square.
  std::vector<SizeDemand> LeadingSizes(size_t count) const;
  // The spans last until the cluster changes.
  std::vector<PoolDemand> LeadingPools(size_t count, const ClusterView& cluster,
                                       Supply& supply) const;

 private:
  struct Pool {
    LabelSelector selector;
    std::optional<NodeSelector> affinity;
    dra::Selectors devices;
    mutable std::optional<std::vector<const NodeInfo*>> nodes;  // Found on first use.

    NodeSpan NodesIn(const ClusterView& cluster, Supply& supply) const;
  };

  Totals totals_;
  Ranking<Shape> sizes_;
  Ranking<std::string> pool_ranking_;
  std::map<std::string, Pool> pools_;
};

// The mix of each extended resource, since profiles may name different ones. Pending pods are left
// out: a simulation has them all from the start, and must not choose better than a live cluster.
class Mixes final : public Tracker {
 public:
  explicit Mixes(const ClusterView& cluster) : cluster_(cluster) {}

  const Mix& Of(const Symbol& resource) const;
  // Of the resources that a DeviceClass backs, the one that pods hold most of. Empty if none.
  Symbol LargestOfDra() const;

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  using Asks = std::vector<std::pair<Ask, Shape>>;

  Asks ShapedAsksOf(const Pod& pod, const NodeInfo& node) const;
  void Count(const Pod& pod, const Asks& asks, int pods);

  const ClusterView& cluster_;
  const Mix none_;
  absl::flat_hash_map<Symbol, Mix> by_resource_;
  // By UID, for the pods with claims, which may be gone when the pod is removed.
  absl::flat_hash_map<Symbol, Asks> counted_;
};

}  // namespace berth::fragmentation
