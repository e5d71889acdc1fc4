#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/numeric/int128.h>

#include "kube/model/device_state.h"

namespace berth::group {

// The labels and the resources that the cluster's nodes have.
class ClusterTotals final : public Tracker {
 public:
  explicit ClusterTotals(const ClusterView& cluster);

  bool HasLabel(const Symbol& key) const { return labelled_.contains(key); }
  // Whether the node's allocatable amount is the limit. kube-scheduler was told to ignore an
  // extended resource that no node has, and one may come through DRA.
  bool IsCounted(const Symbol& resource, const NodeInfo& node) const {
    return totals_.contains(resource) && !dra::Serves(node, resource, cluster_);
  }
  // The pod's largest share of any one resource, from 0 to 1.
  double ShareOf(const Pod& pod) const;

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  void Count(const Node& node, int sign);

  const ClusterView& cluster_;
  absl::flat_hash_map<Symbol, absl::int128> labelled_;
  absl::flat_hash_map<Symbol, absl::int128> totals_;
};

}  // namespace berth::group
