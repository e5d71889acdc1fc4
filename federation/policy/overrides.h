#pragma once

#include <array>
#include <span>
#include <string>

#include "federation/policy/policy.h"

namespace berth::federation {

// What no override may change.
inline constexpr std::array<std::string_view, 8> kProtectedPaths = {
    "/apiVersion",         "/kind",          "/metadata/name",    "/metadata/generateName",
    "/metadata/namespace", "/spec/replicas", "/spec/parallelism", "/spec/completions"};

// The key under `overriders`.
std::string_view OverriderName(Override::What what);

// The resource's JSON as one member gets it: without what only the hub's copy has, and with every
// override made that applies. Errors are "FILE:LINE: cluster NAME: ...". Warnings go to `problems`.
absl::StatusOr<std::string> ManifestFor(const Member& member, const Resource& resource,
                                        std::span<const OverridePolicy> policies,
                                        Problems& problems);
// Whether each rule is for both members or for neither, so that they get the same manifests.
bool AreOverriddenAlike(const Member& a, const Member& b, std::span<const OverridePolicy> policies);

}  // namespace berth::federation
