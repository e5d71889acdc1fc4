#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/bookings.h"
#include "engine/requeuer.h"

namespace berth {

// What to write to a pod's berth.dev/Move condition.
struct MoveAnswer {
  PodPtr pod;
  MoveState state = MoveState::kRefused;
  std::string message;
};

// The side of `berth rebalance --apply` that runs in `serve`:
//
//   1. rebalance sets the pod's condition to Requested, with a node.
//   2. If a replacement fits there, a placeholder is booked, and the condition becomes Held.
//   3. rebalance evicts the pod.
//   4. The next new pod of its controller takes over the booking, and Filter passes no other node.
//
// The hold ends when that pod is bound, when the condition is removed before the eviction, or when
// the next step is overdue. Every replica holds, so that a change of leader loses nothing.
class Moves {
 public:
  Moves(const Config& config, ClusterState& cluster, Bookings& bookings)
      : config_(config), cluster_(cluster), bookings_(bookings) {}

  // Call it with each version of each pod. `is_new` if it is the first.
  void OnPod(const PodPtr& pod, bool is_new);
  // The pod is bound, or will never be.
  void Forget(const Symbol& uid);
  void Expire();

  // Holds the nodes that have been asked for. Call it only when the cache is complete.
  std::vector<MoveAnswer> NextAnswers();
  void AddNominations(Requeuer::Batch& batch);

  // The node that is held for an unbound pod, which may thereby become a replacement. Else empty.
  Symbol NodeFor(const PodPtr& pod);
  // Filter has passed no node for a replacement. Unless it `fits`, the node itself refuses it.
  void Refused(const Symbol& uid, bool fits);
  bool Books(const Symbol& uid) const;

 private:
  struct Hold {
    PodPtr pod;  // The one that is evicted.
    Symbol node;
    Symbol booked;  // The UID of the placeholder, and then of the replacement.
    PodPtr replacement;
    absl::Time since;
    absl::Time deadline;
    absl::Time nominate_at = absl::InfiniteFuture();
    absl::Time nominated_at = absl::InfinitePast();
  };
  using Holds = std::map<Symbol, Hold>;  // By the UID of `pod`.

  absl::Status TryHold(const PodPtr& pod);
  void OnNewPod(const PodPtr& pod);
  Holds::iterator FindBooked(const Symbol& uid);
  Holds::iterator FindUnclaimed(const Pod& made);
  // `why` is told to rebalance, if it has yet to evict the pod.
  void End(Holds::iterator hold, std::string_view why);

  const Config& config_;
  ClusterState& cluster_;
  Bookings& bookings_;
  Holds holds_;
  std::map<Symbol, PodPtr> requests_;  // By UID.
  std::vector<MoveAnswer> answers_;
  // A replacement did not get its namespace's profile, and no new pod has since. Without this, a
  // broken webhook would cost an eviction in every run.
  bool label_fails_ = false;
};

}  // namespace berth
