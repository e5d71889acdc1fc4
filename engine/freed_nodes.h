#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "kube/model/cluster_view.h"

namespace berth {

// The nodes on which room may have appeared lately, in order.
class FreedNodes {
 public:
  explicit FreedNodes(const ClusterView& cluster) : cluster_(cluster) {}

  void Add(const Symbol& node);
  // The same, for a pod that has left its node.
  void AddDeparture(const Pod& pod);

  // Grows by one with each addition.
  uint64_t sequence() const { return sequence_; }
  // Those added after `from`, up to `to`. Unset if they are too many to have been kept.
  std::optional<std::vector<const NodeInfo*>> Between(uint64_t from, uint64_t to) const;

  // Stand-ins for the pods with devices that left in the last seconds. A node's annotations may
  // still show their devices in use.
  std::vector<PlacedPod> Departed();

 private:
  struct Departure {
    PodPtr pod;
    absl::Time at;
  };

  void ForgetOldDepartures();

  const ClusterView& cluster_;
  uint64_t sequence_ = 0;
  std::deque<Symbol> nodes_;
  std::deque<Departure> departures_;
};

}  // namespace berth
