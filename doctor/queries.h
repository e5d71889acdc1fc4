#pragma once

#include <span>

#include "doctor/installation.h"
#include "doctor/labelled_namespaces.h"
#include "doctor/rights.h"
#include "doctor/waiting_pods.h"
#include "kube/client/client.h"

// The doctor's questions to the API server. None changes anything.
namespace berth::doctor {

// Deployments, StatefulSets, DaemonSets, and the static pods of kube-system.
absl::StatusOr<std::vector<Deployed>> ReadWorkloads(const Client& api);

absl::StatusOr<std::map<ConfigKey, std::string>> ReadConfigMaps(
    const Client& api, std::span<const Deployed> workloads);

absl::StatusOr<Queues> ReadQueues(const Client& api);

absl::StatusOr<std::vector<LabelledNamespace>> ReadLabelledNamespaces(const Client& api);
absl::StatusOr<std::optional<ProfileWebhook>> ReadProfileWebhook(const Client& api);
// The schedulerName that admission gives a new pod there, by a dry run.
absl::StatusOr<std::string> TryPodIn(const Client& api, const std::string& ns);

// Absent if there is none.
absl::StatusOr<Document> ReadLease(const Client& api, const ObjectKey& lease);

// With no account, the caller's.
absl::StatusOr<Rights> ReadDenied(const Client& api, const Rights& rights,
                                  const std::optional<ObjectKey>& account);

}  // namespace berth::doctor
