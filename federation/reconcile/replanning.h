#pragma once

#include <set>
#include <string>
#include <vector>

#include "federation/planner/planner.h"
#include "federation/reconcile/scope.h"

namespace berth::federation {

// A plan that differs from the last, for the log.
struct Decision {
  ObjectId workload;
  std::string phase;
  std::string matched;  // "a=5, b=3"
  std::string refused;  // "c: not ready"
};

// One round of plans, in which each takes up room for the next. The members' worlds must not change
// while it lives.
class Replanning {
 public:
  explicit Replanning(Scene& scene) : scene_(scene), observations_{.more_follow = true} {}

  // Takes up the Jobs that have been divided already. Call it for every scope before any Run, which
  // must know of their room.
  void Resume(Scope& scope, const std::set<ObjectId>& workloads);
  void Run(Scope& scope, const std::set<ObjectId>& workloads);
  std::vector<Decision> TakeDecisions() { return std::exchange(decisions_, {}); }

 private:
  void OpenModels();
  void Prepare(Tracked& workload) const;
  void Adopt(Tracked& workload, const absl::StatusOr<Plan>& plan, const Hub& hub);

  Scene& scene_;
  Observations observations_;
  bool has_models_ = false;
  std::vector<Decision> decisions_;
};

}  // namespace berth::federation
