#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/offline/offline_cluster.h"
#include "engine/offline/simulation.h"
#include "federation/planner/custom_workload.h"
#include "federation/policy/member.h"

namespace berth::federation {

// A workload as one member would get it, with the claims that its pods name.
struct ModelledWorkload {
  std::shared_ptr<Workload> workload;
  std::vector<ClaimPtr> claims;
  std::vector<ObjectPtr> resource_claims;  // With templates. Those that its policy sends.
  std::optional<CustomReplica> custom;
};

// Room for a pod whose scheduler is unknown is counted by kube-scheduler's filters.
inline Profiles ForEstimates(Profiles profiles) {
  profiles.TakeUnknownAsStock();
  return profiles;
}

// One member's nodes and pods, on which capacity is estimated and planned replicas are assumed.
class MemberModel {
 public:
  // Adds the member's headroom, and places the pods that are waiting there, since they come first.
  static absl::StatusOr<std::unique_ptr<MemberModel>> Open(std::shared_ptr<OfflineCluster> offline,
                                                           const Member& member);

  // Its copy of the workload, if it has one.
  WorkloadPtr Find(Kind kind, const ObjectKey& key) const;
  // What that copy asks for, or without one, how many of its pods there are.
  int64_t Current(Kind kind, const ObjectKey& key) const;

  // Whether that copy has a claim that was bound before anything was tried on the model.
  bool HasData(Kind kind, const ObjectKey& key) const { return with_data_.contains({kind, key}); }

  // The same two for a custom workload, by its pods.
  int64_t Current(const CustomReplica& replica) const;
  bool HasData(const CustomReplica& replica) const;
  bool KnowsScheduler(const Symbol& name) const { return offline_->profiles().Knows(name); }

  struct Estimate {
    int64_t capacity = 0;  // With the workload's own pods.
    std::string reason;    // May be empty if scoring was skipped.
  };
  // kSampled is kSkipped, with a reason where that is quick to find.
  enum class Scoring : uint8_t { kFull, kSampled, kSkipped };
  // Counts no further than `most`.
  absl::StatusOr<Estimate> EstimateCapacity(const ModelledWorkload& modelled, int64_t most,
                                            Scoring scoring);
  // The fullest of the resources that the pod asks for, over the nodes that it may use.
  double Load(const Workload& workload) const;
  // Places that many replicas in the model, so that later workloads see less room.
  absl::Status Assume(ModelledWorkload modelled, int64_t replicas);

 private:
  explicit MemberModel(std::shared_ptr<OfflineCluster> offline)
      : offline_(std::move(offline)),
        assumed_(offline_->profiles(), offline_->cluster(), Quotas(offline_->cluster())) {}

  absl::Status AddHeadroom(const Headroom& headroom, int& number);

  const std::shared_ptr<OfflineCluster> offline_;
  Simulation assumed_;
  std::set<std::pair<Kind, ObjectKey>> with_data_;
};

}  // namespace berth::federation
