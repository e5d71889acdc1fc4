#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <tuple>
#include <vector>

#include "engine/profile.h"

namespace berth {

// Calls Plugin::SyncAnnotations for a workload once its pods have stopped changing for a moment, so
// that a burst of pods causes one round of patches.
class AnnotationSync {
 public:
  AnnotationSync(const Config& config, const ClusterView& cluster)
      : config_(config), cluster_(cluster) {}

  // Either may be null.
  void PodChanged(const PodPtr& before, const PodPtr& after);
  void NodeChanged(const Node* before, const Node* after);
  // Schedules a sync of the pod's workload.
  void MarkDirty(const PodPtr& pod);

  // The patches of one workload that is due, which may be none. Unset if no workload is due.
  std::optional<std::vector<AnnotationPatch>> Next();

 private:
  using WorkloadKey = std::tuple<Symbol, Symbol, Symbol>;  // Namespace, owner and group.
  struct Dirty {
    PodPtr pod;
    absl::Time since;
    absl::Time due;
  };

  const Config& config_;
  const ClusterView& cluster_;
  absl::flat_hash_map<WorkloadKey, Dirty> dirty_;
  std::vector<PodPtr> due_;
  absl::Time review_all_at_ = absl::InfiniteFuture();
};

}  // namespace berth
