#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "federation/policy/json.h"
#include "federation/policy/policy.h"

// Small operations on a whole object's JSON.
namespace berth::federation {

// Sets its type, name and namespace. With `supply_selector`, a workload that lacks a selector or
// pod labels is given them.
std::string WithIdentity(std::string_view json, const Resource& resource, bool supply_selector);

// A merge patch. `count_path` is as Resource::CountPath gives it, and null removes the count.
Json PatchOfCount(const std::string& count_path, Json replicas);
// A workload's replicas, or a Job's parallelism and completions.
std::string WithCount(std::string_view json, const std::string& count_path, int64_t replicas,
                      std::optional<int64_t> completions = std::nullopt);

}  // namespace berth::federation
