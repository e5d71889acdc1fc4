#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "federation/planner/rendering.h"

namespace berth::federation {

absl::StatusOr<Plan> DivideAsWritten(const PolicyBinding& binding, const Subject& subject,
                                     int64_t total, std::vector<ClusterFacts> clusters);

// What is known of the members beyond their objects. A figure given here outranks a model.
struct Observations {
  std::map<Symbol, std::unique_ptr<MemberModel>> models;
  std::map<Symbol, int64_t> capacity;
  std::map<Symbol, int64_t> current;
  std::set<Symbol> lost;
  // For a caller that knows more of one workload than the facts say.
  std::function<decltype(DivideAsWritten)> divide = DivideAsWritten;
  bool more_follow = false;  // The models will serve further workloads.
};

struct WorkloadPlan {
  const PolicyBinding* binding = nullptr;
  int64_t total = 0;
  Plan plan;
  absl::Status status;
};

// Plans each workload in name order, but after those that its affinity speaks of. The replicas of
// one take up room in the models for the next. The result is in the order of `bindings`.
std::vector<WorkloadPlan> PlanEach(const Hub& hub, std::span<const PolicyBinding> bindings,
                                   Observations& observations, Problems& problems);
// The same, but it fails if one does.
absl::StatusOr<std::vector<WorkloadPlan>> PlanAll(const Hub& hub,
                                                  std::span<const PolicyBinding> bindings,
                                                  Observations& observations, Problems& problems);

}  // namespace berth::federation
