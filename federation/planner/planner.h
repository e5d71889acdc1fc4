#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "federation/planner/shipment.h"

namespace berth::federation {

// What is known of the members beyond their objects. A figure given here outranks a model.
struct Observations {
  std::map<Symbol, std::unique_ptr<MemberModel>> models;
  std::map<Symbol, int64_t> capacity;
  std::map<Symbol, int64_t> current;
  std::set<Symbol> lost;
};

struct WorkloadPlan {
  const Binding* binding = nullptr;
  int64_t total = 0;
  Plan plan;
  bool drifted = false;  // Rebalance is off, and would move replicas if it were on.
};

// Plans each workload in name order, but after those that its affinity speaks of. The replicas of
// one take up room in the models for the next. The result is in the order of `bindings`.
absl::StatusOr<std::vector<WorkloadPlan>> PlanAll(const Hub& hub, std::span<const Binding> bindings,
                                                  Observations& observations, Problems& problems);

}  // namespace berth::federation
