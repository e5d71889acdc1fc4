#include "kube/model/what_if.h"

#include <absl/cleanup/cleanup.h>

#include <utility>

#include "kube/model/cluster_state.h"
#include "kube/model/device_state.h"

namespace berth {

WhatIf::~WhatIf() {
  cluster_.change_ = {.undoing = true};
  for (; !undo_log_.empty(); undo_log_.pop_back()) undo_log_.back()();
  cluster_.change_ = {};
  // A tracker that was rebuilt would not know of a booking made meanwhile.
  if (first_new_tracker_ && cluster_.reservations_ == reservations_before_)
    cluster_.DropHistoryTrackers(*first_new_tracker_);
}

template <typename Change>
void WhatIf::Record(Change change) {
  // It must see each pod that a what-if removes, which it could not tell from one that is unknown.
  if (!first_new_tracker_ && !cluster_.objects(Kind::kResourceClaim).empty())
    cluster_.Track<dra::DeviceState>();
  cluster_.change_ = {.undo_log = &undo_log_};
  const absl::Cleanup reset = [this] { cluster_.change_ = {}; };
  if (!first_new_tracker_) {
    first_new_tracker_ = cluster_.trackers_.size();
    reservations_before_ = cluster_.reservations_;
  }
  change();
}

void WhatIf::Apply(ObjectPtr object) {
  Record([&] { cluster_.Apply(std::move(object)); });
}

void WhatIf::Remove(Kind kind, const ObjectKey& key) {
  Record([&] { cluster_.Remove(kind, key); });
}

void WhatIf::AddPod(PodPtr pod, const Symbol& node) {
  Record([&] { cluster_.AddPod(std::move(pod), node); });
}

void WhatIf::RemovePod(const Symbol& uid) {
  if (cluster_.FindPlacement(uid) != nullptr) Record([&] { cluster_.RemovePod(uid); });
}

void WhatIf::Evict(const Symbol& uid) {
  if (const PlacedPod* placed = cluster_.FindPlacement(uid)) evicted_.push_back(*placed);
  RemovePod(uid);
}

const ClusterView& WhatIf::cluster() const { return cluster_; }

}  // namespace berth
