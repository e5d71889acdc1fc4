#include "kube/model/cluster_state.h"

#include <algorithm>

namespace berth {
namespace {

// A tracker may make another as it is told. The new one starts from the change already made.
template <typename Trackers, typename Tell>
void TellEach(const Trackers& trackers, Tell tell) {
  const size_t count = trackers.size();
  for (size_t i = 0; i < count; ++i) tell(*trackers[i].second);
}

}  // namespace

void ClusterState::Apply(ObjectPtr object) {
  ObjectPtr& stored = tables_[static_cast<size_t>(object->kind)][object->key];
  const ObjectPtr before = std::exchange(stored, std::move(object));
  Changed(stored->kind, before, stored);
}

void ClusterState::Remove(Kind kind, const ObjectKey& key) {
  const auto removed = tables_[static_cast<size_t>(kind)].extract(key);
  if (removed) Changed(kind, removed.mapped(), nullptr);
}

void ClusterState::Changed(Kind kind, const ObjectPtr& before, const ObjectPtr& after) {
  if (kind == Kind::kPod) {
    PodChanged(static_cast<const Pod*>(before.get()), std::static_pointer_cast<const Pod>(after));
  } else if (kind == Kind::kNode) {
    NodeInfo& slot = SlotFor((after ? after : before)->key.name);
    slot.SetNode(std::static_pointer_cast<const Node>(after));
    ReleaseIfUnused(slot);
    if (!before || !after) nodes_.clear();
  }
  TellEach(trackers_, [&](Tracker& t) { t.ObjectChanged(kind, before.get(), after.get()); });
}

void ClusterState::PodChanged(const Pod* before, const PodPtr& after) {
  if (before != nullptr && (!after || after->uid != before->uid || !before->node_name.empty())) {
    Unplace(before->uid);
  }
  if (!after) return;
  if (after->finished) {
    Unplace(after->uid);
  } else if (!after->node_name.empty()) {
    Place(after, after->node_name);
  }
}

void ClusterState::Place(PodPtr pod, const Symbol& node_name) {
  Symbol name = node_name;  // The argument may be the name of the slot that Unplace frees.
  Unplace(pod->uid);
  NodeInfo& slot = SlotFor(std::move(name));
  const Pod& placed = *pod;
  placements_[placed.uid] = {.pod = pod, .node = &slot};
  slot.AddPod(std::move(pod));
  TellEach(trackers_, [&](Tracker& t) { t.PodPlaced(placed, slot); });
}

void ClusterState::Unplace(const Symbol& uid) {
  const auto removed = placements_.extract(uid);
  if (!removed) return;
  const Pod& pod = *removed.mapped().pod;
  NodeInfo& slot = slots_[removed.mapped().node->index()];
  slot.RemovePod(pod);
  TellEach(trackers_, [&](Tracker& t) { t.PodRemoved(pod, slot); });
  ReleaseIfUnused(slot);
}

ObjectPtr ClusterState::Get(Kind kind, const ObjectKey& key) const {
  const auto found = objects(kind).find(key);
  return found == objects(kind).end() ? nullptr : found->second;
}

NodeSpan ClusterState::nodes() const {
  if (nodes_.empty()) {
    for (const NodeInfo& slot : slots_) {
      if (slot.exists()) nodes_.push_back(&slot);
    }
  }
  return nodes_;
}

const NodeInfo* ClusterState::FindNode(std::string_view name) const {
  const auto found = slot_by_name_.find(name);
  if (found == slot_by_name_.end() || !slots_[found->second].exists()) return nullptr;
  return &slots_[found->second];
}

bool ClusterState::Offers(const Symbol& resource) const {
  return std::ranges::any_of(nodes(),
                             [&](const NodeInfo* node) { return node->Allocatable(resource) > 0; });
}

const Placement* ClusterState::FindPlacement(const Symbol& uid) const {
  const auto found = placements_.find(uid);
  return found == placements_.end() ? nullptr : &found->second;
}

NodeInfo& ClusterState::SlotFor(Symbol name) {
  const auto [entry, added] = slot_by_name_.try_emplace(name.view());
  if (!added) return slots_[entry->second];
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<NodeIndex>(slots_.size()));
    slots_.emplace_back();
  }
  entry->second = free_slots_.back();
  free_slots_.pop_back();
  NodeInfo& slot = slots_[entry->second];
  slot.index_ = entry->second;
  slot.name_ = std::move(name);
  return slot;
}

void ClusterState::ReleaseIfUnused(NodeInfo& slot) {
  if (slot.exists() || !slot.pods().empty()) return;
  slot_by_name_.erase(slot.name().view());
  free_slots_.push_back(slot.index());
  slot = NodeInfo();
}

const Tracker* ClusterState::FindTracker(std::type_index type) const {
  for (const auto& [known, tracker] : trackers_) {
    if (known == type) return tracker.get();
  }
  return nullptr;
}

const Tracker* ClusterState::AddTracker(std::type_index type,
                                        std::unique_ptr<Tracker> tracker) const {
  for (const NodeInfo& slot : slots_) {
    for (const PodPtr& pod : slot.pods()) tracker->PodPlaced(*pod, slot);
  }
  return trackers_.emplace_back(type, std::move(tracker)).second.get();
}

}  // namespace berth
