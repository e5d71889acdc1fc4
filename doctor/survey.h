#pragma once

#include <span>

#include "doctor/installation.h"
#include "doctor/rights.h"
#include "doctor/waiting_pods.h"
#include "federation/members/api_server.h"

// The doctor's questions to the API server. None changes anything.
namespace berth::doctor {

using federation::ApiServer;

absl::StatusOr<std::string> ReadVersion(const ApiServer& api);

// Deployments, StatefulSets, DaemonSets, and the static pods of kube-system.
absl::StatusOr<std::vector<Deployed>> ReadWorkloads(const ApiServer& api);

absl::StatusOr<std::map<ConfigKey, std::string>> ReadConfigMaps(
    const ApiServer& api, std::span<const Deployed> workloads);

absl::StatusOr<Queues> ReadQueues(const ApiServer& api);

// Both give an empty object for what does not exist.
absl::StatusOr<federation::Fetched> ReadLease(const ApiServer& api, const ObjectKey& lease);
absl::StatusOr<federation::Fetched> ReadDiscovery(const ApiServer& api, const ApiKind& kind);

// With no account, the caller's.
absl::StatusOr<Rights> ReadDenied(const ApiServer& api, const Rights& rights,
                                  const std::optional<ObjectKey>& account);

}  // namespace berth::doctor
