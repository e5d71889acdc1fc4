#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kube/model/cluster_view.h"
#include "kube/model/cluster_writer.h"

#ifndef BERTH_NO_LEGACY_NAMES
#include "kube/model/cluster_state.h"
#endif

namespace berth {

class ClusterState;

// Hypothetical changes to a cluster, undone when it goes out of scope. The objects, the order of
// the pods on each node and the trackers are then as they were before. It edits the cluster in
// place, because a copy would cost more than the question being asked.
//
// What-ifs nest, and must end in reverse order. A real change during one may only be a booking,
// and only while the what-if has changed nothing but nodes.
class WhatIf final : public ClusterWriter {
 public:
  explicit WhatIf(ClusterState& cluster) : cluster_(cluster) {}
  WhatIf(const WhatIf&) = delete;
  WhatIf& operator=(const WhatIf&) = delete;
  ~WhatIf() override;

  void Apply(ObjectPtr object) override;
  void Remove(Kind kind, const ObjectKey& key) override;
  void AddPod(PodPtr pod, const Symbol& node) override;
  void RemovePod(const Symbol& uid) override;
  // As RemovePod, and lists the pod in evicted().
  void Evict(const Symbol& uid);

  // Applies a changed copy of an object, if there is one of that name.
  template <typename T, typename Change>
  void Edit(const ObjectKey& key, const Change& change) {
    const T* object = cluster().Find<T>(key);
    if (object == nullptr) return;
    auto copy = std::make_shared<T>(*object);
    change(*copy);
    Apply(std::move(copy));
  }

  const ClusterView& cluster() const;
  std::span<const PlacedPod> evicted() const { return evicted_; }

 private:
  template <typename Change>
  void Record(Change change);

  ClusterState& cluster_;
  std::vector<PlacedPod> evicted_;
  UndoLog undo_log_;
  // The trackers from this index on were built from a hypothetical state.
  std::optional<size_t> first_new_tracker_;
  uint64_t reservations_before_ = 0;
};

}  // namespace berth
