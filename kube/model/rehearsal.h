#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kube/model/cluster_state.h"

namespace berth {

// Changes to a cluster that are undone, last first, when it goes out of scope. A copy of the
// cluster would cost more than the question being asked.
class Rehearsal {
 public:
  explicit Rehearsal(ClusterState& cluster) : cluster_(cluster) {}
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal();

  // Takes a pod off its node, if it is on one.
  void Lift(const Symbol& uid);
  // The same, and lists it in evicted().
  void Evict(const Symbol& uid);
  void Place(PodPtr pod, const Symbol& node);
  void Apply(ObjectPtr object);
  void Remove(Kind kind, const ObjectKey& key);

  // Applies a changed copy of an object, if there is one of that name.
  template <typename T, typename Change>
  void Edit(const ObjectKey& key, const Change& change) {
    const T* object = cluster_.Find<T>(key);
    if (object == nullptr) return;
    auto copy = std::make_shared<T>(*object);
    change(*copy);
    Apply(std::move(copy));
  }

  const ClusterState& cluster() const { return cluster_; }
  std::span<const Placement> evicted() const { return evicted_; }

 private:
  ClusterState& cluster_;
  std::vector<Placement> evicted_;
  std::vector<std::function<void()>> undo_;
};

}  // namespace berth
