#pragma once

#include <memory>
#include <vector>

#include "cli/hub_input.h"
#include "cli/report/federation.h"
#include "federation/controller/preview.h"

namespace berth::cli {

// The plans for some policies, and the hub that they point into.
struct HubPlans {
  const federation::Hub* hub = nullptr;
  std::vector<federation::WorkloadPlan> workloads;
  std::vector<report::ObjectsPlan> objects;
};

// What the controller would decide now, namespace by namespace.
struct LivePlans {
  std::unique_ptr<federation::Preview> preview;  // Null if the members cannot be read.
  std::vector<HubPlans> plans;
};

// `hub` is as LoadHub gave it. Its workloads and policies from files are taken as applied.
absl::StatusOr<LivePlans> PlanAsController(const InputFlags& input, const MemberFlags& members,
                                           const federation::Hub& hub);

}  // namespace berth::cli
