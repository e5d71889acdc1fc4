#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "kube/model/node_info.h"
#include "kube/model/object.h"

namespace berth {

// An index over the cluster that is updated on each change, so that no cycle scans all pods.
//
// ClusterView::Track constructs it from `const ClusterView&` on first use and calls PodPlaced for
// each pod that is on a node; the constructor reads any other objects itself. The cluster owns it,
// all profiles share it, and it outlives a reload. The cluster calls each hook after it has made
// the change, on one thread at a time. A hook must not throw or do I/O.
class Tracker {
 public:
  virtual ~Tracker() = default;

  // These three report every change, real or in a what-if. A what-if ends by reporting the inverse
  // changes, so PodRemoved must undo exactly what PodPlaced did.

  // The pod now counts on `node`, which may not exist. An update removes it and places it again.
  virtual void PodPlaced(const Pod& /*pod*/, const NodeInfo& /*node*/) {}
  virtual void PodRemoved(const Pod& /*pod*/, const NodeInfo& /*node*/) {}
  // `before` is null for a new object and `after` for a deleted one. Both are of kind `kind`. For
  // a pod, this follows PodRemoved and PodPlaced.
  virtual void ObjectChanged(Kind /*kind*/, const Object* /*before*/, const Object* /*after*/) {}

  // These two report Berth's real decisions, and are never called for a what-if or a dry run.

  // The engine booked `node` for the pod, in place of any earlier booking. Follows PodPlaced.
  virtual void Reserve(const Pod& /*pod*/, const NodeInfo& /*node*/) {}
  // The booking ended without a binding: it expired, the bind failed, or the pod was deleted or is
  // being scheduled again. Follows PodRemoved. A tracker that is younger than the booking gets
  // Unreserve without Reserve.
  virtual void Unreserve(const Pod& /*pod*/) {}
};

// Steps that restore an earlier state when they are run last to first.
using UndoLog = std::vector<std::function<void()>>;

// Where the change that is being reported comes from. Neither is set for a real change.
struct ChangeContext {
  UndoLog* undo_log = nullptr;  // That of the what-if which makes it.
  bool undoing = false;         // It is the inverse of a what-if's change.
};

// A tracker whose state depends on the order or the time of changes, which their inverse would not
// restore. It saves that state before it changes it, and leaves it alone while undoing().
//
// One that was constructed in the middle of a what-if is constructed again after it, so do not keep
// a reference to it beyond a cycle.
class HistoryTracker : public Tracker {
 protected:
  bool in_what_if() const { return context_ != nullptr && context_->undo_log != nullptr; }
  bool undoing() const { return context_ != nullptr && context_->undoing; }

  // In a what-if, has `restore` run when the what-if ends. Otherwise does nothing.
  template <typename Restore>
  void OnUndo(Restore restore) {
    if (in_what_if()) context_->undo_log->emplace_back(std::move(restore));
  }

  // The same for one entry of a map or set, whether it is present or not.
  template <typename Container>
  void SaveForUndo(Container& container, const typename Container::key_type& key) {
    if (!in_what_if()) return;
    std::optional<typename Container::value_type> saved;
    if (const auto found = container.find(key); found != container.end()) saved.emplace(*found);
    OnUndo([&container, key, saved] {
      container.erase(key);
      if (saved) container.insert(*saved);
    });
  }

 private:
  friend class ClusterState;

  const ChangeContext* context_ = nullptr;
};

}  // namespace berth
