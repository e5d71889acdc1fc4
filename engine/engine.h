#pragma once

#include <absl/base/thread_annotations.h>
#include <absl/container/flat_hash_map.h>

#include <condition_variable>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/mutex.h"
#include "engine/annotation_sync.h"
#include "engine/bookings.h"
#include "engine/claim_monitor.h"
#include "engine/equivalence_cache.h"
#include "engine/extender_types.h"
#include "engine/moves.h"
#include "engine/requeuer.h"
#include "kube/model/cluster_state.h"
#include "kube/model/object_sink.h"
#include "kube/model/what_if.h"

namespace berth {

// Answers kube-scheduler's extender calls for one live cluster. In decide mode a pod goes through:
//
//   Filter     Schedule picks a node and Bookings::Book commits it. Only that node is returned.
//   BeginBind  Finds the booking, and keeps it from expiring while the caller posts the Binding.
//   EndBind    Records the outcome. A refusal releases the booking.
//   Apply      The watch shows the pod bound, and the booking ends.
//
// In advise mode Filter returns every node that fits, and BeginBind checks and books.
//
// A group is planned whole at its first member's Filter, in either mode, and each member's Filter
// then returns its reserved node. If it starts together, AwaitGroup comes before BeginBind.
//
// Thread-safe: one mutex makes choosing a node and booking it a single step. Its only I/O is to
// call remote plugins, with the mutex released; it returns whatever must be written to the API
// server.
class Engine final : public ObjectSink {
 public:
  explicit Engine(Config config, Clock clock = SteadyNow)
      : clock_(std::move(clock)), config_(std::move(config)) {}

  void Apply(ObjectPtr object) override;
  void Remove(const Object& object) override;
  void Replace(Kind kind, std::vector<ObjectPtr> objects, absl::Time as_of) override;
  // Not while a plugin service must be sent whole pods.
  bool TakesPartialObjects() override;

  // Applies to the calls that start after it. Bookings stay.
  void Reconfigure(Config config);

  // Whether the pod names one of our profiles. Any other passes every node and gets no score.
  bool Serves(const Pod& pod);
  // For a pod that is being created, the profile that its namespace's label names. Else empty.
  Symbol ProfileByLabel(const Pod& pod);

  absl::StatusOr<FilterResult> Filter(const ExtenderArgs& args, const FilterOptions& options = {});
  absl::StatusOr<PrioritizeResult> Prioritize(const ExtenderArgs& args);
  // Returns the candidates on which the pod would pass our filters once their victims are gone.
  absl::StatusOr<std::vector<PreemptionCandidate>> Preempt(const PreemptionArgs& args);

  // Bind carries only the pod's name. Null if neither the watch nor a Filter has shown the pod.
  PodPtr FindPod(const ObjectKey& key, const Symbol& uid);
  // Whether the pod must wait for the rest of its group. FailedPrecondition if it may not be bound
  // there at all.
  absl::StatusOr<bool> MustAwaitGroup(const PodPtr& pod, const Symbol& node);
  // Counts the pod as at its group's barrier, and waits until all are. It fails if the group is
  // released first. If `patience` ends first it fails too, but the pod keeps its place.
  absl::Status AwaitGroup(const PodPtr& pod, absl::Duration patience);
  // Fails all such waits, now and later.
  void StopWaiting();
  // Checks and books the node unless it is booked, and holds it until EndBind. Returns the
  // annotations of the Binding to write; unset if there is none to write, as in a dry run.
  // FailedPrecondition is a refusal.
  absl::StatusOr<std::optional<Labels>> BeginBind(const PodPtr& pod, const BindingArgs& args);
  void EndBind(const PodPtr& pod, BindOutcome outcome);

  // For a pod between BeginBind and EndBind: whether Berth must write its ResourceClaims, and what.
  struct DevicesToWrite {
    dra::PodDevicesPtr devices;
    absl::flat_hash_map<Symbol, std::shared_ptr<const dra::DeviceClass>> classes;
    absl::Duration time_limit;  // Until the Binding is sent. Later, a replica may undo the writes.
  };
  bool AllocatesFor(const Pod& pod);
  DevicesToWrite BookedDevices(const Symbol& uid);
  // Waits until the watch shows the claims reserved for the pod. Refuses if another has their
  // devices.
  absl::Status AwaitClaims(const Pod& pod, std::span<const ObjectKey> claims, absl::Time deadline);

  // Background work, in steps that hold the mutex briefly. Call them a few times a second.
  Requeuer::Batch NextRequeues();
  // Berth plans no eviction until a caller of NextEvictions has said that it is there.
  void EnableEvictions();
  std::optional<EvictionRequest> NextEvictions();
  // Whether the unit still waits for its victims.
  bool IsEvictingFor(const ObjectKey& unit);
  void EvictionsEnded(const ObjectKey& unit, EvictionOutcome outcome, const Symbol& failed = {});
  std::optional<std::vector<AnnotationPatch>> NextPatches();
  void PatchFailed(const ObjectKey& pod);
  ClaimMonitor::Batch NextClaimFaults();
  std::vector<MoveAnswer> NextMoveAnswers();

  size_t CountBookings();
  size_t CountPartlyStarted();
  size_t CountDuplicateDevices();
  // For each profile, by its name.
  std::vector<std::pair<Symbol, int64_t>> CountPending();

 private:
  // 100 pod specs on 5,000 nodes, in 4 MB.
  static constexpr size_t kMaxCachedResults = 500'000;

  // A pod's last Filter, remembered until the pod is bound or gone.
  struct Attempt {
    PodPtr pod;
    absl::Time at;
    Symbol last_choice;
    bool refused = false;
    // For the record of kube-scheduler's choice. `scored` has the table's nodes.
    int32_t candidates = 0;
    int32_t feasible = 0;
    ScoreTable scores;
    std::vector<std::pair<Symbol, int64_t>> scored;
  };
  // A plan or a search for victims that failed. The next member need not repeat it.
  struct Failure {
    uint64_t freed = 0;
    int64_t members = 0;
    absl::Time until;
    std::string reason;
  };
  struct CandidateNodes {
    std::vector<const NodeInfo*> known;
    std::vector<Symbol> unknown;
  };

  // Sets the cluster's time and expires bookings. Call it on taking the mutex.
  void AdvanceTime() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StoreObject(ObjectPtr object) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RemoveObject(const ObjectPtr& object) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OnPodChanged(const PodPtr& before, const PodPtr& pod) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ForgetPod(const Symbol& uid, bool bound = false) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OnDeviceObjectChanged(const Object* before, const Object* after)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Chooses the devices again, since another scheduler may have taken them.
  absl::Status RenewDevices(const Booking& booking) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OnCall() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void NotifyBarriers() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  // Releases the mutex during the calls, so whatever was read before must be read again.
  // They are asked about the feasible nodes. If none is left, or if `preempting`, they are also
  // asked about those where the pod could take the place of others.
  std::shared_ptr<const RemoteResults> CallRemotePlugins(const ExtenderArgs& args,
                                                         bool preempting = false)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // One of those two rounds. Returns whether some node passed them all.
  bool AskRemotePlugins(const ExtenderArgs& args, bool after_evictions, RemoteResults& results)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // For a pod that the watch shows bound. It tells them only if this replica scheduled the pod.
  void TellRemotePlugins(const Pod& bound) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Nodes that were sent whole replace the cached ones in `what_if`.
  CandidateNodes FindNodes(const ExtenderArgs& args, WhatIf& what_if) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<Symbol> NodeNames(const ExtenderArgs& args) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Where the pod is bound or being bound; empty while it is free to go anywhere.
  Symbol AssignedNode(const Pod& pod) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  FilterResult FilterAlone(const ExtenderArgs& args, const Profile& profile,
                           const RemoteResults& remote_results, const FilterOptions& options)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  DecisionRecordPtr RecordChoiceOfScheduler(const Pod& pod, const Symbol& node) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Unset unless a node is held for the pod, as the replacement of one that is being moved.
  std::optional<FilterResult> FilterReplacement(const ExtenderArgs& args, const Profile& profile,
                                                const RemoteResults& remote_results)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Unset for a pod that is scheduled alone, in room that is not reserved for it.
  std::optional<FilterResult> FilterPlanned(const ExtenderArgs& args, const Profile& profile,
                                            const RemoteResults& remote_results, bool dry_run)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Returns why the group has no ready reservation, or nothing if it now has.
  std::string PlanGroup(const SchedulingUnit& unit, const ExtenderArgs& args,
                        const Profile& profile, const RemoteResults& remote_results)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // For a pod with a ready reservation. Empty if none of the nodes on offer will do.
  Symbol TakeReservedNode(const ExtenderArgs& args, const Profile& profile,
                          const RemoteResults& remote_results)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // For a pod that was refused, and is placed alone.
  void TryPreempt(const SchedulingUnit& unit, const Profile& profile,
                  const RemoteResults& remote_results) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  const Failure* RecentFailure(const SchedulingUnit& unit) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RecordFailure(const SchedulingUnit& unit, std::string reason)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<bool> IsHeldAtBarrier(const PodPtr& pod, const Symbol& node)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::vector<PreemptionCandidate> VetCandidates(const PreemptionArgs& args, const Profile& profile,
                                                 const RemoteResults& remote_results)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Decision> CheckNode(const PodPtr& pod, const Profile& profile,
                                     const RemoteResults& remote_results, const Symbol& node)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool FitsWithoutEvicting(const PodPtr& pod, const Profile& profile,
                           const RemoteResults& remote_results)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Clock clock_;

  Mutex mutex_;
  Config config_ ABSL_GUARDED_BY(mutex_);
  ClusterState cluster_ ABSL_GUARDED_BY(mutex_);
  FreedNodes freed_ ABSL_GUARDED_BY(mutex_){cluster_};
  Bookings bookings_ ABSL_GUARDED_BY(mutex_){cluster_, freed_, config_.booking_ttl};
  Reservations reservations_ ABSL_GUARDED_BY(mutex_){cluster_, bookings_};
  Planner planner_ ABSL_GUARDED_BY(mutex_){cluster_, reservations_, freed_};
  Requeuer requeuer_ ABSL_GUARDED_BY(mutex_){config_,  cluster_, reservations_,
                                             planner_, freed_,   clock_};
  Moves moves_ ABSL_GUARDED_BY(mutex_){config_, cluster_, bookings_};
  AnnotationSync annotation_sync_ ABSL_GUARDED_BY(mutex_){config_, cluster_};
  ClaimMonitor claim_monitor_ ABSL_GUARDED_BY(mutex_){cluster_, bookings_};
  EquivalenceCache cache_ ABSL_GUARDED_BY(mutex_){kMaxCachedResults};
  absl::flat_hash_map<Symbol, Attempt> attempts_ ABSL_GUARDED_BY(mutex_);  // By UID.
  // With the pod's UID, for the Prioritize that follows a Filter in one of kube-scheduler's cycles.
  std::pair<Symbol, std::shared_ptr<const RemoteResults>> last_remote_results_
      ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<ObjectKey, Failure> failures_ ABSL_GUARDED_BY(mutex_);  // By unit.
  std::condition_variable_any barriers_;
  std::condition_variable_any claims_changed_;
  uint64_t notified_generation_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Time last_call_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  // While another replica binds our profiles' pods, and we get no calls.
  absl::Time standby_until_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  absl::Time next_expiry_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace berth
