#include "kube/model/cluster_state.h"

#include <algorithm>
#include <utility>

namespace berth {

template <typename Call>
void ClusterState::Notify(Call call) {
  // A hook may add a tracker, which is built from the state after this change.
  const size_t count = trackers_.size();
  for (size_t i = 0; i < count; ++i) {
    if (Tracker* tracker = trackers_[i].tracker.get()) call(*tracker);
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it keeps the object alive for the hooks.
void ClusterState::Apply(ObjectPtr object) {
  RebuildDroppedTrackers();
  SetObject(object->kind, object->key, object);
}

void ClusterState::Remove(Kind kind, const ObjectKey& key) {
  RebuildDroppedTrackers();
  SetObject(kind, key, nullptr);
}

void ClusterState::AddPod(PodPtr pod, const Symbol& node) {
  RebuildDroppedTrackers();
  const Pod& added = *pod;
  const NodeInfo& slot = InsertPod(std::move(pod), node);
  if (change_.undo_log != nullptr) return;
  ++reservations_;
  Notify([&](Tracker& t) { t.Reserve(added, slot); });
}

void ClusterState::RemovePod(const Symbol& uid) {
  RebuildDroppedTrackers();
  const PodPtr pod = ErasePod(uid);
  if (pod && change_.undo_log == nullptr) Notify([&](Tracker& t) { t.Unreserve(*pod); });
}

void ClusterState::SetObject(Kind kind, const ObjectKey& key, const ObjectPtr& object) {
  Table& table = tables_[static_cast<size_t>(kind)];
  ObjectPtr before;
  if (object) {
    before = std::exchange(table[key], object);
  } else if (auto removed = table.extract(key)) {
    before = std::move(removed.mapped());
  } else {
    return;
  }
  const ObjectPtr& either = object ? object : before;
  if (change_.undo_log != nullptr) {
    change_.undo_log->emplace_back(
        [this, either, before] { SetObject(either->kind, either->key, before); });
  }
  if (kind == Kind::kNode) {
    NodeInfo& slot = SlotFor(either->key.name);
    slot.SetNode(std::static_pointer_cast<const Node>(object));
    ReleaseIfUnused(slot);
    if (!before || !object) nodes_.clear();
  } else if (kind == Kind::kPod && !change_.undoing) {  // Placements have undo steps of their own.
    UpdatePlacement(static_cast<const Pod*>(before.get()),
                    std::static_pointer_cast<const Pod>(object));
  }
  Notify([&](Tracker& t) { t.ObjectChanged(kind, before.get(), object.get()); });
}

void ClusterState::UpdatePlacement(const Pod* before, const PodPtr& after) {
  // A booking survives an update of the unbound pod.
  if (before != nullptr && (!after || after->uid != before->uid || !before->node_name.empty())) {
    ErasePod(before->uid);
  }
  if (!after) return;
  if (after->finished) {
    ErasePod(after->uid);
  } else if (!after->node_name.empty()) {
    InsertPod(after, after->node_name);
  }
}

const NodeInfo& ClusterState::InsertPod(PodPtr pod, Symbol node, size_t position) {
  ErasePod(pod->uid);
  NodeInfo& slot = SlotFor(std::move(node));
  const Pod& placed = *pod;
  placements_[placed.uid] = {.pod = pod, .node = &slot};
  slot.AddPod(std::move(pod), position);
  if (change_.undo_log != nullptr)
    change_.undo_log->emplace_back([this, uid = placed.uid] { ErasePod(uid); });
  Notify([&](Tracker& t) { t.PodPlaced(placed, slot); });
  return slot;
}

PodPtr ClusterState::ErasePod(const Symbol& uid) {
  auto removed = placements_.extract(uid);
  if (!removed) return nullptr;
  PodPtr pod = std::move(removed.mapped().pod);
  NodeInfo& slot = slots_[removed.mapped().node->index()];
  const size_t position = slot.RemovePod(*pod);
  if (change_.undo_log != nullptr) {
    change_.undo_log->emplace_back(
        [this, pod, node = slot.name(), position] { InsertPod(pod, node, position); });
  }
  Notify([&](Tracker& t) { t.PodRemoved(*pod, slot); });
  ReleaseIfUnused(slot);
  return pod;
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

const PlacedPod* ClusterState::FindPlacement(const Symbol& uid) const {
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

const Tracker& ClusterState::FindOrAddTracker(std::type_index type, int64_t argument,
                                              TrackerFactory factory) const {
  // Types are compared by their names, which is slow. A plugin's library has factories of its own.
  for (const TrackerEntry& entry : trackers_) {
    if (entry.factory == factory && entry.argument == argument && entry.tracker)
      return *entry.tracker;
  }
  // By index, since building one tracker may add another.
  for (size_t i = 0; i < trackers_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    if (trackers_[i].type != type || trackers_[i].argument != argument) continue;
    if (!trackers_[i].tracker) trackers_[i].tracker = BuildTracker(factory, argument);
    return *trackers_[i].tracker;
  }
  trackers_.push_back({type, argument, factory, BuildTracker(factory, argument)});
  return *trackers_.back().tracker;
}

std::unique_ptr<Tracker> ClusterState::BuildTracker(TrackerFactory factory,
                                                    int64_t argument) const {
  std::unique_ptr<Tracker> tracker = factory(*this, argument);
  for (const NodeInfo& slot : slots_) {
    for (const PodPtr& pod : slot.pods()) tracker->PodPlaced(*pod, slot);
  }
  if (auto* history = dynamic_cast<HistoryTracker*>(tracker.get())) history->context_ = &change_;
  return tracker;
}

void ClusterState::DropHistoryTrackers(size_t first) {
  for (TrackerEntry& entry : std::span(trackers_).subspan(first)) {
    if (dynamic_cast<HistoryTracker*>(entry.tracker.get()) == nullptr) continue;
    entry.tracker.reset();
    has_dropped_trackers_ = true;
  }
}

// Before the next change, which they must not miss. A command that ends first never pays for it.
void ClusterState::RebuildDroppedTrackers() {
  if (!std::exchange(has_dropped_trackers_, false)) return;
  const size_t count = trackers_.size();
  for (size_t i = 0; i < count; ++i)
    FindOrAddTracker(trackers_[i].type, trackers_[i].argument, trackers_[i].factory);
}

}  // namespace berth
