#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "federation/planner/rendering.h"

namespace berth::federation {

absl::StatusOr<Plan> AllocateFromPolicy(const PolicyBinding& binding,
                                        const WorkloadInfo& workload_info, int64_t total,
                                        std::vector<ClusterInfo> clusters);

// What is known of the members beyond their objects. A figure given here overrides a model's.
struct Observations {
  std::map<Symbol, std::unique_ptr<MemberModel>> models;
  std::map<Symbol, int64_t> capacity;
  std::map<Symbol, int64_t> current;
  std::set<Symbol> lost;
  // The controller replaces this, to add health and the last plan.
  std::function<decltype(AllocateFromPolicy)> divide = AllocateFromPolicy;
  bool more_follow = false;  // The models will serve further workloads.
};

struct WorkloadPlan {
  const PolicyBinding* binding = nullptr;
  int64_t total = 0;
  Plan plan;
  absl::Status status;
  std::string note;  // On how room was counted.
};

// Plans each workload in name order, but after those that its affinity selects. The replicas of one
// take up room in the models for the next. The result is in the order of `bindings`.
std::vector<WorkloadPlan> PlanWorkloads(const Hub& hub, std::span<const PolicyBinding> bindings,
                                        Observations& observations, Problems& problems);
// The same, but it fails if one does.
absl::StatusOr<std::vector<WorkloadPlan>> PlanWorkloadsOrFail(
    const Hub& hub, std::span<const PolicyBinding> bindings, Observations& observations,
    Problems& problems);

}  // namespace berth::federation
