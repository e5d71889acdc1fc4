#pragma once

#include <deque>
#include <vector>

#include "engine/cycle.h"

namespace berth {

// Chooses as a whole cycle would, but runs the local stages only on the nodes that have taken a pod
// since the last one with the same spec. It holds only while the cluster changes in no other way.
class Shortlists {
 public:
  explicit Shortlists(const ClusterState& cluster);

  // Null if no node passes, or a plugin fails to score.
  const NodeInfo* Choose(const Profile& profile, const Pod& pod);
  void PodPlacedOn(const NodeInfo& node) { changed_.push_back(&node); }
  // For any other change of the pods.
  void Clear() { lists_.clear(); }

 private:
  // The nodes that pass the local filters, and the sums of their local scores.
  struct Shortlist {
    const Profile* profile = nullptr;
    std::vector<bool> local_stages;
    PodSpec spec;
    size_t changes_seen = 0;
    std::vector<const NodeInfo*> nodes;
    std::vector<int32_t> positions;  // These two by node index.
    std::vector<int64_t> scores;
  };

  absl::StatusOr<const NodeInfo*> TryToChoose(const Profile& profile, const Pod& pod);
  absl::StatusOr<const Shortlist*> Refresh(const Profile& profile, const Pod& pod, Cycle& cycle);
  static absl::Status Judge(std::vector<const NodeInfo*> nodes, Cycle& cycle, Shortlist& list);

  const ClusterState& cluster_;
  std::vector<int64_t> tie_breaks_;  // By node index; highest for the first name.
  std::vector<const NodeInfo*> changed_;
  std::deque<Shortlist> lists_;
};

}  // namespace berth
