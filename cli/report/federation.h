#pragma once

#include <span>
#include <string>

#include "federation/planner/planner.h"

// Plans and lint findings, for people and as -o json.
namespace berth::report {

std::string Text(std::span<const federation::WorkloadPlan> plans);
// Where a policy's other objects go.
struct ObjectsPlan {
  federation::ObjectBinding binding;
  std::set<Symbol> clusters;
};
std::string Text(std::span<const ObjectsPlan> plans);
std::string Json(std::span<const federation::WorkloadPlan> plans,
                 std::span<const ObjectsPlan> objects);
// Of a Federated object of the hub.
std::string TextOfRecord(const Field& record);
std::string Text(const federation::Problems& problems);
std::string Json(const federation::Problems& problems);

}  // namespace berth::report
