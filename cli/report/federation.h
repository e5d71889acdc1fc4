#pragma once

#include <span>
#include <string>

#include "federation/planner/planner.h"

// Plans and lint findings, for people and as -o json.
namespace berth::report {

std::string Text(std::span<const federation::WorkloadPlan> plans);
std::string Json(std::span<const federation::WorkloadPlan> plans);
std::string Text(const federation::Problems& problems);
std::string Json(const federation::Problems& problems);

}  // namespace berth::report
