#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "engine/offline/offline_cluster.h"
#include "engine/offline/simulation.h"
#include "federation/policy/member.h"

namespace berth::federation {

// A workload as one member would get it, with the claims that its pods name.
struct ModelledWorkload {
  std::shared_ptr<Workload> workload;
  std::vector<ClaimPtr> claims;
};

// One member's nodes and pods, on which plans are tried and then kept.
class MemberModel {
 public:
  // Adds the member's headroom, and places the pods that are waiting there, since they come first.
  static absl::StatusOr<std::unique_ptr<MemberModel>> Open(std::shared_ptr<OfflineCluster> world,
                                                           const Member& member);

  // Its copy of the workload, if it has one.
  WorkloadPtr Find(Kind kind, const ObjectKey& key) const;
  // What that copy asks for, or without one, how many of its pods there are.
  int64_t Current(Kind kind, const ObjectKey& key) const;

  // Whether that copy has a claim that was bound before anything was tried on the model.
  bool HasData(Kind kind, const ObjectKey& key) const { return with_data_.contains({kind, key}); }

  struct Estimate {
    int64_t capacity = 0;  // With the workload's own pods.
    std::string reason;    // May be empty if scoring was skipped.
  };
  enum class Scoring : uint8_t { kFull, kSkipped };
  // Counts no further than `most`.
  absl::StatusOr<Estimate> Measure(const ModelledWorkload& modelled, int64_t most, Scoring scoring);
  // The fullest of the resources that the pod asks for, over the nodes that it may use.
  double Load(const Workload& workload) const;
  // Runs so many of the workload from now on, for the workloads that are planned after it.
  absl::Status Keep(ModelledWorkload modelled, int64_t replicas);

 private:
  explicit MemberModel(std::shared_ptr<OfflineCluster> world)
      : world_(std::move(world)),
        kept_(world_->profiles(), world_->cluster(), Quotas(world_->cluster())) {}

  absl::Status AddHeadroom(const Headroom& headroom, int& number);

  const std::shared_ptr<OfflineCluster> world_;
  Simulation kept_;
  std::set<std::pair<Kind, ObjectKey>> with_data_;
};

}  // namespace berth::federation
