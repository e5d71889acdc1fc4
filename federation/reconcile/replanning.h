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

// One round of plans, in which each takes up room for the next. The members' worlds must not change
// while it lives.
class Replanning {
 public:
  explicit Replanning(ReconcileContext& context)
      : context_(context), observations_{.more_follow = true} {}

  // Takes up the Jobs that have been divided already. Call it for every namespace before any Run,
  // which must know of their room.
  void Resume(NamespaceState& state, const std::set<ObjectId>& workloads);
  void Run(NamespaceState& state, const std::set<ObjectId>& workloads);
  std::vector<PlanChange> TakeChanges() { return std::exchange(changes_, {}); }

 private:
  void OpenModels();
  void Prepare(WorkloadState& workload) const;
  void Adopt(WorkloadState& workload, const absl::StatusOr<Plan>& plan, const Hub& hub);

  ReconcileContext& context_;
  Observations observations_;
  bool has_models_ = false;
  std::vector<PlanChange> changes_;
};

}  // namespace berth::federation
