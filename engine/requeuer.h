#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/clock.h"
#include "engine/planner.h"

namespace berth {

// Starts each of our reasons, which is how we recognise them in a pod's status after a restart.
inline constexpr std::string_view kReasonPrefix = "Berth ";

// A patch that has kube-scheduler try a pod.
struct Requeue {
  enum class Action : uint8_t {
    kWake,      // With `node` nominated, if it is set.
    kWithdraw,  // Only clears our earlier nomination.
    kUngate,
  };

  PodPtr pod;
  Symbol node;
  Action action = Action::kWake;
};

// A group that starts together, and runs in part.
struct PartlyStarted {
  PodPtr pod;  // One that waits.
  int64_t placed = 0;
  int64_t size = 0;
};

// Finds the waiting pods that now fit, and reserves their room. kube-scheduler would leave them for
// five minutes: it gets no event when a booking ends, and each of its attempts tries only some
// nodes. It does not see a gated pod at all.
//
// A pass visits the waiting pods and groups by priority and age. Each is tried on the nodes that
// were freed since its last visit, and now and then on all.
class Requeuer {
 public:
  struct Batch {
    std::vector<Requeue> requeues;
    std::vector<PartlyStarted> partly_started;
    bool more_due = false;
  };
  struct Check {
    ObjectKey key;
    PodPtr pod;
    bool full = false;
  };

  Requeuer(const Config& config, ClusterState& cluster, Reservations& reservations,
           Planner& planner, const FreedNodes& freed, Clock clock)
      : config_(config),
        cluster_(cluster),
        reservations_(reservations),
        planner_(planner),
        freed_(freed),
        clock_(std::move(clock)) {}

  // Call it with each version of each pod.
  void OnPod(const PodPtr& pod);
  void Forget(const Symbol& uid);
  // Our kube-scheduler has asked about a pod, and so leads for the next seconds.
  void OnCall() { called_at_ = cluster_.now(); }
  // The pod has a reserved node that kube-scheduler did not offer.
  void Nominate(const PodPtr& pod) { to_nominate_[pod->uid] = pod; }

  // kube-scheduler is about to evict for the pod. A requeue now would have it evict again
  // elsewhere.
  void PauseForPreemption(const Symbol& uid);
  bool IsPausedForPreemption(const Symbol& uid) const;
  // Whether it is, or its victims are terminating.
  bool IsPreempting(const Pod& pod) const;

  // Whether the pod fits on some node, and has not been requeued too often without being placed.
  bool WouldPlace(const PodPtr& pod, const Profile& profile,
                  const RemoteResults& remote_results) const;

  // Unset at the end of a pass. The next call starts another.
  std::optional<Check> Next();
  // `remote_results` are for the check's pod.
  void Run(const Check& check, const RemoteResults& remote_results, Batch& batch);
  void AddNominations(Batch& batch);

  size_t CountPartlyStarted() const;

 private:
  using Order = std::tuple<int64_t, absl::Time, ObjectKey>;

  // A pod, or the members of a group that are placed as one.
  struct Waiting {
    std::map<ObjectKey, PodPtr> pods;
    absl::Time since;
    uint64_t seen = 0;                      // Of the freed nodes.
    absl::Time due = absl::InfinitePast();  // For a full check.
    absl::Time not_before = absl::InfinitePast();
    absl::Time woken_to_preempt_at = absl::InfiniteFuture();
    absl::Time drain_at = absl::InfinitePast();
    absl::Time partial_since = absl::InfiniteFuture();
    bool reported = false;
    // Both since it last fitted nowhere.
    int requeues = 0;
    std::vector<Symbol> nominated;
  };

  const Waiting* Find(const Symbol& uid) const;
  // Returns whether the unit was sent to kube-scheduler.
  bool Try(const SchedulingUnit& unit, const Profile& profile, const PlanOptions& options,
           Waiting& waiting, Batch& batch);
  void OnNoRoom(const SchedulingUnit& unit, const Profile& profile,
                const RemoteResults& remote_results, Waiting& waiting, Batch& batch);
  void Wake(Reservation& reservation, Waiting& waiting, Batch& batch);
  void BackOff(Waiting& waiting) const;
  void WithdrawNominations(Waiting& waiting, Batch& batch) const;
  bool MayUngateWithoutRoom(const SchedulingUnit& unit) const;
  void Ungate(const SchedulingUnit& unit, Batch& batch);
  void ReportIfPartial(const SchedulingUnit& unit, Waiting& waiting, Batch& batch) const;

  const Config& config_;
  ClusterState& cluster_;
  Reservations& reservations_;
  Planner& planner_;
  const FreedNodes& freed_;
  const Clock clock_;

  std::map<Order, Waiting> queue_;
  absl::flat_hash_map<ObjectKey, Order> by_key_;
  struct Entry {
    ObjectKey key;  // Its Waiting's.
    PodPtr pod;
    bool ungated = false;  // By us, which the watch may not show yet.
  };
  absl::flat_hash_map<Symbol, Entry> by_uid_;
  size_t ungated_ = 0;  // The pods that kube-scheduler retries on every event.
  absl::flat_hash_map<Symbol, PodPtr> to_nominate_;
  absl::flat_hash_map<Symbol, absl::Time> paused_until_;

  absl::Time called_at_ = absl::InfinitePast();
  absl::Time preemptor_ungated_at_ = absl::InfinitePast();

  // The pass that is under way.
  std::optional<Order> cursor_;
  uint64_t pass_sequence_ = 0;
  absl::Duration full_check_time_;
};

}  // namespace berth
