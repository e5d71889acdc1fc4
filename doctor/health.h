#pragma once

#include <absl/time/time.h>

#include <span>

#include "doctor/installation.h"
#include "federation/members/registration.h"

// Whether the parts are there, run, and fit the cluster.
namespace berth::doctor {

// Takes the API server's gitVersion, such as v1.34.3-eks-1.
Findings CheckVersions(std::string_view cluster, std::span<const Deployed> workloads);

Findings CheckWorkloads(const Installation& installation);

// `spec` is absent if there is no such Lease.
Findings CheckLease(const ObjectKey& lease, const Field& spec, Program program, absl::Time now);

// `lacking` names resources, or their status subresources. With no federation, having none is fine.
Findings CheckCrds(std::span<const std::string> lacking, bool needed);

Findings CheckMembers(std::span<const federation::Registration> registrations);

}  // namespace berth::doctor
