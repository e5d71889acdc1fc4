#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <memory>
#include <string_view>
#include <typeindex>
#include <vector>

#include "kube/model/node_info.h"
#include "kube/model/object.h"

namespace berth {

// Counters of one's own, kept current as the cluster changes, so that no cycle scans all pods.
// A tracker is made from `const ClusterState&` on first use and then shown every placed pod; other
// objects it reads for itself. It belongs to the cluster, so all profiles share it.
class Tracker {
 public:
  virtual ~Tracker() = default;

  // A pod was booked or bound. `node` may not exist. An updated pod is removed and placed again.
  virtual void PodPlaced(const Pod& /*pod*/, const NodeInfo& /*node*/) {}
  virtual void PodRemoved(const Pod& /*pod*/, const NodeInfo& /*node*/) {}
  // `before` is null for a new object and `after` for a deleted one. Both are of kind `kind`.
  virtual void ObjectChanged(Kind /*kind*/, const Object* /*before*/, const Object* /*after*/) {}
};

struct Placement {
  PodPtr pod;
  const NodeInfo* node = nullptr;
};

// Everything known of one cluster. Not thread-safe: even const methods fill caches.
class ClusterState {
 public:
  using Table = absl::flat_hash_map<ObjectKey, ObjectPtr>;

  ClusterState() = default;
  ClusterState(const ClusterState&) = delete;
  ClusterState& operator=(const ClusterState&) = delete;

  // Adds or replaces an object. A bound pod takes its place on its node, in place of any booking.
  void Apply(ObjectPtr object);
  void Remove(Kind kind, const ObjectKey& key);

  // Counts a pod on a node, whatever its own node_name says, in place of where it was.
  void Place(PodPtr pod, const Symbol& node_name);
  // Safe to call twice.
  void Unplace(const Symbol& uid);

  void SetTime(absl::Time now) { now_ = now; }
  absl::Time now() const { return now_; }

  // Whether its API server is taken to have that admission plugin. Only simulations set it.
  void SetExtendedResourceToleration(bool enabled) { extended_resource_toleration_ = enabled; }
  bool extended_resource_toleration() const { return extended_resource_toleration_; }

  const Table& objects(Kind kind) const { return tables_[static_cast<size_t>(kind)]; }
  ObjectPtr Get(Kind kind, const ObjectKey& key) const;

  template <typename T>
  const T* Find(const ObjectKey& key) const {
    const auto found = objects(T::kKind).find(key);
    return found == objects(T::kKind).end() ? nullptr : static_cast<const T*>(found->second.get());
  }
  template <typename T>
  std::shared_ptr<const T> Get(const ObjectKey& key) const {
    return std::static_pointer_cast<const T>(Get(T::kKind, key));
  }
  // In no particular order.
  template <typename T, typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [key, object] : objects(T::kKind)) visit(static_cast<const T&>(*object));
  }

  // The nodes that exist, in index order.
  NodeSpan nodes() const;
  // Null unless the node exists.
  const NodeInfo* FindNode(std::string_view name) const;
  // Whether some node has any of the resource, in use or not.
  bool Offers(const Symbol& resource) const;
  // One more than the largest NodeIndex.
  size_t node_slots() const { return slots_.size(); }

  const Placement* FindPlacement(const Symbol& uid) const;

  template <typename T>
  const T& Track() const {
    const Tracker* tracker = FindTracker(typeid(T));
    if (tracker == nullptr) tracker = AddTracker(typeid(T), std::make_unique<T>(*this));
    return static_cast<const T&>(*tracker);
  }

 private:
  void Changed(Kind kind, const ObjectPtr& before, const ObjectPtr& after);
  void PodChanged(const Pod* before, const PodPtr& after);
  NodeInfo& SlotFor(Symbol name);
  void ReleaseIfUnused(NodeInfo& slot);
  const Tracker* FindTracker(std::type_index type) const;
  const Tracker* AddTracker(std::type_index type, std::unique_ptr<Tracker> tracker) const;

  absl::Time now_ = absl::UnixEpoch();
  bool extended_resource_toleration_ = false;
  std::array<Table, static_cast<size_t>(Kind::kCount)> tables_;
  std::deque<NodeInfo> slots_;
  std::vector<NodeIndex> free_slots_;
  absl::flat_hash_map<std::string_view, NodeIndex> slot_by_name_;  // Views of the slots' names.
  absl::flat_hash_map<Symbol, Placement> placements_;              // By pod UID.
  mutable std::vector<const NodeInfo*> nodes_;                     // Empty when it must be redone.
  mutable std::vector<std::pair<std::type_index, std::unique_ptr<Tracker>>> trackers_;
};

}  // namespace berth
