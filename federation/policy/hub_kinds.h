#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "kube/decode/served_kind.h"

// What a hub and its members hold, and how Berth marks its own.
namespace berth::federation {

// Of the KubeFedClusters, their Secrets and the Lease.
inline constexpr std::string_view kSystemNamespace = "kube-federation-system";
// On all that a hub makes. Its value is the UID of the hub's kube-system namespace.
inline constexpr std::string_view kHubLabel = "berth.dev/hub";
// An annotation of a Job's copy: the UID of the hub's Job that it is a run of.
inline constexpr std::string_view kSourceKey = "berth.dev/source-uid";
// An annotation of a policy, from `berth rollout`: "undo" or "retry", the revision, and any unique
// text, with colons between.
inline constexpr std::string_view kRolloutRequestKey = "berth.dev/rollout-request";
inline constexpr std::string_view kFinalizer = "berth.dev/cleanup";
inline constexpr std::string_view kFederatedPrefix = "Federated";

// Those of manifests/crds that the controller cannot do without.
std::span<const ApiKind> OwnKinds();
// Berth's cluster-scoped policies, which the CRDs of 0.1.0 lack.
std::span<const ApiKind> ClusterPolicyKinds();
// The workloads and their companions. These are always watched.
std::span<const ApiKind> SentKinds();
// Others that Kubernetes has. Like a custom resource, each is watched once a policy selects it.
std::span<const ApiKind> FurtherKinds();
// Those of them that a member takes without --allow-kind.
std::vector<ApiKind> FurtherKindsOfEveryMember();
// KubeFed's and Karmada's, which only the offline commands read.
std::span<const ApiKind> PeerKinds();

// Among all but the peers'. Null if there is none.
const ApiKind* FindHubKind(std::string_view name);

// What the federation calls a kind: its name if FindHubKind has it, and otherwise "NAME.GROUP".
Symbol QualifiedKind(std::string_view api_version, std::string_view name);
// These take such a name.
std::string_view NameOfKind(const Symbol& kind);
std::string_view GroupOfKind(const Symbol& kind);
bool IsAlwaysWatched(const Symbol& kind);
// A ConfigMap, a Service or the like, which goes where its policy's workloads go.
bool IsCompanionKind(const Symbol& kind);
// Whoever may write a namespace's policies may send and override it, with no right on the kind.
bool IsOpenKind(const Symbol& kind);
// Deleting it would delete data, or objects that are not Berth's.
bool IsNeverDeleted(const Symbol& kind);
// It grants or limits rights, so that only an administrator may override it.
bool GovernsAccess(const Symbol& kind);

// The order in which a member is sent objects.
enum class SendOrder : uint8_t {
  kNamespace,
  kDefinition,  // Of a custom resource.
  kSetting,
  kBinding,
  kWorkload,  // Whatever makes pods, and custom resources.
  kWebhook,   // It would refuse all else until its own pods run.
};
SendOrder SendOrderOf(const Symbol& kind);

}  // namespace berth::federation
