#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/offline/offline_cluster.h"
#include "kube/model/budgets.h"

namespace berth::rebalance {

// One figure of how well a cluster's pods are placed.
struct Measure {
  std::string_view name;  // For JSON.
  std::string title;
  int64_t value = 0;
  std::map<std::string, std::string>
      items;  // What it counts, each with its figures, if it lists them.
  bool more_is_better = false;
  bool applies = true;  // Otherwise the cluster has no zones, GPUs or groups for it to count.
};

// Measures several placements of the same pods in the same way.
class Measurer {
 public:
  // `group_domain` is the node label for the groups that name none.
  Measurer(OfflineCluster& offline, Symbol group_domain);

  // The same measures in the same order each time. The cluster is left as it was.
  std::vector<Measure> Run();

 private:
  Measure Pending() const;
  Measure Skewed() const;
  Measure LostWithAZone();
  Measure SpanningGroups() const;
  std::vector<Measure> OfGpus() const;
  std::vector<Measure> OfNodes();

  OfflineCluster& offline_;
  const ClusterView& cluster_;
  const Symbol group_domain_;
  const Budgets budgets_;
  absl::flat_hash_map<const DisruptionBudget*, int64_t> desired_;  // It follows from no placement.
};

}  // namespace berth::rebalance
