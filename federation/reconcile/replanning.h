#pragma once

#include <set>
#include <string>
#include <vector>

#include "federation/planner/planner.h"
#include "federation/reconcile/namespace_state.h"

namespace berth::federation {

// A plan that differs from the last, for the log.
struct PlanChange {
  ObjectId workload;
  std::string phase;
  std::string matched;  // "a=5, b=3"
  std::string refused;  // "c: not ready"
};

// Plans several workloads in turn, each counting the room that the earlier ones took. The members'
// caches must not change while it exists.
class Replanning {
 public:
  explicit Replanning(ReconcileContext& context)
      : context_(context), observations_{.more_follow = true} {}

  // Restores the plans of Jobs that are already divided, and assumes their pods. Call it for every
  // namespace before any Run.
  void Resume(NamespaceState& state, const std::set<ObjectId>& workloads);
  void Run(NamespaceState& state, const std::set<ObjectId>& workloads);
  // After Run, so that a later Replanning counts their room even if they have yet to be sent.
  void AssumeShares(NamespaceState& state, const std::set<ObjectId>& workloads);
  std::vector<PlanChange> TakeChanges() { return std::exchange(changes_, {}); }

 private:
  void OpenModels();
  void Prepare(WorkloadState& workload) const;
  void ApplyPlan(WorkloadState& workload, const absl::StatusOr<Plan>& plan, const Hub& hub);

  ReconcileContext& context_;
  Observations observations_;
  bool has_models_ = false;
  std::vector<PlanChange> changes_;
};

}  // namespace berth::federation
