#pragma once

#include <span>
#include <string_view>

#include "kube/decode/kinds.h"

// What a hub and its members hold, and how Berth marks its own.
namespace berth::federation {

// Of the KubeFedClusters, their Secrets and the Lease.
inline constexpr std::string_view kSystemNamespace = "kube-federation-system";
// On all that a hub makes. Its value is the UID of the hub's kube-system namespace.
inline constexpr std::string_view kHubLabel = "berth.dev/hub";
// An annotation of a Job's copy: the UID of the hub's Job that it is a run of.
inline constexpr std::string_view kSourceKey = "berth.dev/source-uid";
inline constexpr std::string_view kFinalizer = "berth.dev/cleanup";
inline constexpr std::string_view kFederatedPrefix = "Federated";

// Those of manifests/crds.
std::span<const ApiKind> OwnKinds();
// Those that are sent to members: the workloads, and what may go with them.
std::span<const ApiKind> SentKinds();
// KubeFed's and Karmada's, which only the offline commands read.
std::span<const ApiKind> PeerKinds();

// Among the own and the sent. Null if there is none.
const ApiKind* FindHubKind(std::string_view name);

}  // namespace berth::federation
