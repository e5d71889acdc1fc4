#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/numeric/int128.h>

#include "kube/model/cluster_view.h"

namespace berth::group {

// The labels and the resources that the cluster's nodes have.
class ClusterTotals final : public Tracker {
 public:
  explicit ClusterTotals(const ClusterView& cluster);

  bool HasLabel(const Symbol& key) const { return labelled_.contains(key); }
  bool Offers(const Symbol& resource) const { return totals_.contains(resource); }
  // The pod's largest share of any one resource, from 0 to 1.
  double ShareOf(const Pod& pod) const;

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  void Count(const Node& node, int sign);

  absl::flat_hash_map<Symbol, absl::int128> labelled_;
  absl::flat_hash_map<Symbol, absl::int128> totals_;
};

}  // namespace berth::group
