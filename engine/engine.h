#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "engine/bookings.h"
#include "engine/calls.h"
#include "engine/upkeep.h"
#include "engine/waker.h"
#include "kube/model/object_sink.h"

namespace berth {

class Rehearsal;

// A live cluster and the decisions about it. Thread-safe: one mutex makes choosing a node and
// booking it a single step. It does no I/O but to ask advisers, with no lock held; what must be
// written, it returns.
class Engine final : public ObjectSink {
 public:
  explicit Engine(Config config, Clock clock = SteadyNow)
      : clock_(std::move(clock)), config_(std::move(config)) {}

  void Apply(ObjectPtr object) override;
  void Remove(const Object& object) override;
  void Replace(Kind kind, std::vector<ObjectPtr> objects, absl::Time as_of) override;

  // For the calls that start after it. Bookings stay.
  void Reconfigure(Config config);

  // Whether the pod names one of our profiles. Any other passes every node and gets no score.
  bool Serves(const Pod& pod);

  absl::StatusOr<FilterAnswer> Filter(const Offer& offer, const FilterOptions& options = {});
  absl::StatusOr<PrioritizeAnswer> Prioritize(const Offer& offer);
  // The candidates that are worth their victims.
  absl::StatusOr<std::vector<Candidate>> Preempt(const PreemptCall& call);

  // Bind carries no pod. Null if neither the watch nor a Filter has shown it.
  PodPtr FindPod(const ObjectKey& key, const Symbol& uid);
  // Checks the node unless it is booked, and holds it until EndBind. Returns the annotations of the
  // Binding to write; unset if none is due, as in a dry run. FailedPrecondition is a refusal.
  absl::StatusOr<std::optional<Labels>> BeginBind(const PodPtr& pod, const BindCall& call);
  void EndBind(const PodPtr& pod, BindOutcome outcome);

  // Each takes the lock for a short while. Call them a few times a second.
  Waker::Sweep NextWakes();
  std::optional<std::vector<AnnotationPatch>> NextPatches();
  void PatchFailed(const ObjectKey& pod);

  size_t CountBookings();
  // For each profile, by its name.
  std::vector<std::pair<Symbol, int64_t>> CountPending();

 private:
  // What is remembered of a pod from its Filter until it is bound or gone.
  struct Attempt {
    PodPtr pod;
    absl::Time at;
    Symbol last_winner;
    bool refused = false;
  };
  struct Offered {
    std::vector<const NodeInfo*> known;
    std::vector<Symbol> unknown;
  };

  // Takes the mutex and brings the time up to date.
  [[nodiscard]] std::unique_lock<std::mutex> Enter();
  void Store(ObjectPtr object);
  void Drop(const ObjectPtr& object);
  void Forget(const Symbol& uid);

  // Lets go of the lock while they are asked, so whatever was read before must be read again.
  std::shared_ptr<const Advice> Consult(const Offer& offer, std::unique_lock<std::mutex>& lock);
  Offered Resolve(const Offer& offer, Rehearsal& rehearsal) const;
  std::vector<Symbol> NamesIn(const Offer& offer) const;
  // Where the pod is bound or being bound; empty while it is free to go anywhere.
  Symbol SettledNode(const Pod& pod) const;
  absl::StatusOr<FilterAnswer> Decide(const Offer& offer, const Profile& profile,
                                      const Advice& advice, const FilterOptions& options);
  absl::StatusOr<Labels> CheckNode(const Pod& pod, const Profile& profile, const Advice& advice,
                                   const Symbol& node,
                                   std::span<const Placement> evicted = {}) const;
  bool FitsWithoutEvicting(const Pod& pod, const Profile& profile, const Advice& advice);

  const Clock clock_;

  std::mutex mutex_;  // Guards all that follows.
  Config config_;
  ClusterState cluster_;
  Bookings bookings_{cluster_, config_.booking_ttl};
  Waker waker_{config_, cluster_};
  Upkeep upkeep_{config_, cluster_};
  absl::flat_hash_map<Symbol, Attempt> attempts_;  // By UID.
  // For the Prioritize that follows a Filter in one of kube-scheduler's cycles.
  std::pair<Symbol, std::shared_ptr<const Advice>> last_advice_;
  absl::Time next_expiry_ = absl::InfinitePast();
};

}  // namespace berth
