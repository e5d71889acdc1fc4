#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/equivalence_cache.h"
#include "engine/offline/profiles.h"
#include "engine/offline/quotas.h"
#include "engine/offline/replicas.h"
#include "engine/plan.h"
#include "kube/model/budgets.h"
#include "kube/model/what_if.h"

namespace berth {

// Told how many pods have been tried, of how many known so far.
using Progress = std::function<void(size_t done, size_t total)>;

// Puts `again`, an UnboundCopyOf the pod, in its place. The claims that were made for the pod go.
void Recreate(const Pod& pod, PodPtr again, WhatIf& what_if);

// Simulates the API server and a scheduler on a cluster. All is undone when it goes out of scope,
// so one simulation can run inside another.
class Simulation {
 public:
  struct Unscheduled {
    PodPtr pod;
    std::optional<Reason> reason;  // Unset if the filters refuse it.
    std::vector<ClaimPtr> claims;  // To be made for it, if admission is tried again.
  };
  struct Eviction {
    PodPtr victim;
    PodPtr by;
    std::optional<std::string> not_replaced;  // Why the victim is gone for good.
  };

  Simulation(const Profiles& profiles, ClusterState& cluster, Quotas quotas, Progress progress = {})
      : profiles_(profiles),
        cluster_(cluster),
        what_if_(cluster),
        quotas_(std::move(quotas)),
        progress_(std::move(progress)) {}

  // Admits a new pod and its claims, and queues it.
  void Create(Replica replica) { Submit(std::move(replica), /*may_retry=*/true); }
  // Returns the rejection, if there is one.
  std::optional<Reason> CreateClaim(const ClaimPtr& claim);
  // The same for each of the cluster's claims that is new, once. A rejected claim rejects the pods
  // that mount it.
  void CreateNewClaims();
  // Charges a new workload or ReplicaSet to the quotas on counts. If one rejects it, so are the new
  // pods of `workload`.
  void CreateOwner(const Object& owner, const WorkloadId& workload);
  // Queues a pod that the cluster has, unbound.
  void Enqueue(PodPtr pod);
  void Delete(const PodPtr& pod);
  // Deletes a pod, and queues its replacement under the same name. Returns why there is none, if
  // so.
  std::optional<std::string> Evict(const PodPtr& pod);
  // Deletes a pod with a grace period: it keeps its room and its quota until FinishTerminating. It
  // may be one that admission rejected.
  void Terminate(const ObjectKey& key);
  // Removes the terminating pods, but for those on dead nodes, and has every pod that waits tried
  // again. False if nothing has been freed since the last call.
  bool FinishTerminating();
  // The pod has run to its end. It stays among Placed().
  void Complete(const PodPtr& pod);
  // A bound pod becomes ready; or, if a volume is attached elsewhere, it joins the unscheduled.
  // Returns it if it is ready.
  PodPtr Start(const PodPtr& pod);
  // Bound, ready and not terminating, on a node that is alive.
  bool IsAvailable(const ObjectKey& key) const;

  // Picks among the nodes that pass, in place of the scores.
  void PickWith(NodePicker picker) { options_.pick = std::move(picker); }
  // Breaks ties between nodes as if at random, unless `seed` is 0.
  void SeedTies(uint64_t seed) { options_.tie_seed = seed; }
  // Takes the next node that passes, and looks no further. For a count that no order changes.
  void UseFirstFit() {
    options_.pick = PickFirst;
    options_.first_fit_from = &next_node_;
  }

  // The same, if all the pods that are queued are sure to be placed whichever nodes they get.
  void UseFirstFitIfAmple();
  // Promises that between runs, nothing changes but for the pods that are queued.
  void KeepClassesBetweenRuns() { keeps_classes_ = true; }

  // Lets the members of a group go one by one, as they must for a count of how many fit.
  void IgnoreGroups() { places_groups_ = false; }

  enum class Preempting : uint8_t { kNo, kYes };
  // Takes the queue by priority, and then in order, until no more can be placed.
  void Run(Preempting preempting = Preempting::kYes);

  // Each as it is bound now. A pod that was displaced again is listed once, or not at all.
  std::vector<PodPtr> Placed() const;
  const std::vector<Unscheduled>& unscheduled() const { return unscheduled_; }
  const std::vector<Eviction>& evictions() const { return evictions_; }
  // How many times a pod has been scheduled, as a measure of the work.
  int64_t attempts() const { return attempts_; }
  const ClusterState& cluster() const { return cluster_; }
  WhatIf& what_if() { return what_if_; }
  Quotas& quotas() { return quotas_; }

 private:
  static constexpr size_t kMaxCachedResults = 4'000'000;

  // A pod that no node passed for.
  struct Refused {
    std::function<bool(const Pod&)> depends_on;
    size_t bound_before = 0;  // So many of `bound_` are known not to help it.
  };

  // False if trying it again would fail again.
  bool MayFitNow(const Pod& pod);
  void RunRound(std::span<const PodPtr> round, size_t done);
  // False if the pod is now among the unscheduled.
  bool ScheduleOne(const PodPtr& pod);
  bool ScheduleGroup(const SchedulingUnit& unit, const Profile& profile);
  bool Bind(const Decision& decision);
  Budgets& budgets();
  void Forget(const ObjectKey& key);
  void EvictVictims(const Decision& decision);
  void RequeueIfStale(size_t stale);
  void Submit(Replica replica, bool may_retry);
  std::optional<Reason> AdmitReplica(const Replica& replica);

  const Profiles& profiles_;
  ClusterState& cluster_;
  WhatIf what_if_;
  Quotas quotas_;
  const Progress progress_;
  ScheduleOptions options_;
  EquivalenceCache cache_{kMaxCachedResults};
  bool keeps_classes_ = false;
  absl::flat_hash_map<Symbol, Refused> refused_;  // By UID. In this run, since the last eviction.
  std::vector<PodPtr> bound_;                     // Since the first of those was refused.
  size_t next_node_ = 0;                          // For first fit.
  std::optional<Budgets> budgets_;                // Made on first need.
  absl::flat_hash_map<ObjectKey, std::optional<Reason>> new_claims_;  // With any rejection.
  absl::flat_hash_set<ObjectKey> charged_claims_;                     // The new ResourceClaims.
  absl::flat_hash_map<WorkloadId, Reason> rejected_owners_;
  std::vector<Replica> over_quota_;  // Their controllers try again, when others may have gone.
  std::vector<PodPtr> queue_;
  std::vector<PodPtr> placed_;
  std::vector<PodPtr> completed_;
  std::vector<ObjectKey> terminating_;
  bool freed_ = false;
  bool places_groups_ = true;
  int64_t attempts_ = 0;
  std::vector<Unscheduled> unscheduled_;
  std::vector<Eviction> evictions_;
};

}  // namespace berth
