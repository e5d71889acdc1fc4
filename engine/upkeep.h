#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>
#include <vector>

#include "engine/profile.h"

namespace berth {

// Decides when plugins get to bring a workload's annotations up to date: once it has been quiet for
// a moment, so that a burst is mended once and not after every pod.
class Upkeep {
 public:
  Upkeep(const Config& config, const ClusterState& cluster) : config_(config), cluster_(cluster) {}

  // Either may be null.
  void PodChanged(const PodPtr& before, const PodPtr& after);
  void NodeChanged(const Node* before, const Node* after);
  // Has the pod's workload looked at again.
  void Touch(const PodPtr& pod);

  // The patches of one workload that is due, which may be none. Unset if no workload is due.
  std::optional<std::vector<AnnotationPatch>> Next();

 private:
  using Workload = std::tuple<Symbol, Symbol, Symbol>;  // Namespace, owner and group.
  struct Dirty {
    PodPtr pod;
    absl::Time since;
    absl::Time due;
  };

  const Config& config_;
  const ClusterState& cluster_;
  absl::flat_hash_map<Workload, Dirty> dirty_;
  std::vector<PodPtr> due_;
  absl::Time review_all_at_ = absl::InfiniteFuture();
};

}  // namespace berth
