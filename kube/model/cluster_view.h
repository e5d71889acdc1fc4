#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/time/time.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <typeindex>

#include "kube/model/node_info.h"
#include "kube/model/object.h"
#include "kube/model/tracker.h"

namespace berth {

struct PlacedPod {
  PodPtr pod;
  const NodeInfo* node = nullptr;
};

// Read-only access to one cluster: all that a plugin sees of it. Pointers and spans are valid until
// the cluster next changes. Use it from one thread at a time.
class ClusterView {
 public:
  using Table = absl::flat_hash_map<ObjectKey, ObjectPtr>;

  ClusterView() = default;
  ClusterView(const ClusterView&) = delete;
  ClusterView& operator=(const ClusterView&) = delete;
  virtual ~ClusterView() = default;

  // The time of the current call. It does not advance during a cycle or a simulation.
  virtual absl::Time now() const = 0;

  virtual const Table& objects(Kind kind) const = 0;
  // These three return null if there is no such object.
  ObjectPtr Get(Kind kind, const ObjectKey& key) const {
    const Table& table = objects(kind);
    const auto found = table.find(key);
    return found == table.end() ? nullptr : found->second;
  }
  template <typename T>
  std::shared_ptr<const T> Get(const ObjectKey& key) const {
    return std::static_pointer_cast<const T>(Get(T::kKind, key));
  }
  template <typename T>
  const T* Find(const ObjectKey& key) const {
    const Table& table = objects(T::kKind);
    const auto found = table.find(key);
    return found == table.end() ? nullptr : static_cast<const T*>(found->second.get());
  }
  // In no particular order.
  template <typename T, typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [key, object] : objects(T::kKind)) visit(static_cast<const T&>(*object));
  }

  // The nodes that exist, in index order.
  virtual NodeSpan nodes() const = 0;
  // Null unless the node exists.
  virtual const NodeInfo* FindNode(std::string_view name) const = 0;
  // One more than the largest NodeIndex.
  virtual size_t node_slots() const = 0;
  // Whether some node has any of the resource, in use or not.
  virtual bool Offers(const Symbol& resource) const = 0;
  // Null unless the pod is bound or booked.
  virtual const PlacedPod* FindPlacement(const Symbol& uid) const = 0;

  // The cluster's tracker of type T, constructed on first use. If T's constructor takes an int64_t
  // after the cluster, there is one tracker for each `argument`.
  template <typename T>
  const T& Track(int64_t argument = 0) const {
    return static_cast<const T&>(FindOrAddTracker(typeid(T), argument, &NewTracker<T>));
  }

#ifndef BERTH_NO_LEGACY_NAMES
  BERTH_LEGACY_VIEW_MEMBERS
#endif

 protected:
  using TrackerFactory = std::unique_ptr<Tracker> (*)(const ClusterView&, int64_t);

  virtual const Tracker& FindOrAddTracker(std::type_index type, int64_t argument,
                                          TrackerFactory factory) const = 0;

 private:
  template <typename T>
  static std::unique_ptr<Tracker> NewTracker(const ClusterView& cluster,
                                             [[maybe_unused]] int64_t argument) {
    if constexpr (std::is_constructible_v<T, const ClusterView&>) {
      return std::make_unique<T>(cluster);
    } else {
      return std::make_unique<T>(cluster, argument);
    }
  }
};

}  // namespace berth
