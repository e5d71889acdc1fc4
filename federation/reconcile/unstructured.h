#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "federation/planner/custom_workload.h"
#include "federation/policy/hub_fields.h"
#include "federation/policy/hub_kinds.h"
#include "federation/policy/policy.h"
#include "kube/decode/kinds.h"

namespace berth::federation {

// Annotations on the copies in a member.
inline constexpr std::string_view kAppliedKey = "berth.dev/applied";  // A hash of the manifest.
inline constexpr std::string_view kPolicyKey = "berth.dev/policy";    // "KIND/NAME"
inline constexpr std::string_view kNeedsKey = "berth.dev/needs";      // "KIND/NAME,..."
// "true": it is let go, and never deleted. kKeepIfDeleted: only if its original has gone.
inline constexpr std::string_view kKeepKey = "berth.dev/keep";
inline constexpr std::string_view kKeepIfDeleted = "if-deleted";
inline constexpr std::string_view kOriginKey = "berth.dev/origin";  // See Origin.

// On a workload's Federated object in the hub, the UID of its policy, which was deleted while a
// member could not be reached.
inline constexpr std::string_view kDeletedPolicyKey = "berth.dev/deleted-policy";

// Sorts by namespace first.
struct ObjectId {
  ObjectKey key;
  Symbol kind;  // See QualifiedKind.

  // From the form that InNamespace gives.
  static ObjectId Parse(const Symbol& ns, std::string_view text);
  static ObjectId Of(const Resource& resource) { return {resource.key, resource.kind}; }
  static ObjectId Of(const PolicyHead& policy) { return {policy.key, policy.kind}; }

  std::string InNamespace() const { return fmt::format("{}/{}", kind, key.name); }
  std::string ToString() const { return fmt::format("{} {}", kind, key.ToString()); }
  // Of one of Kubernetes' own kinds.
  bool IsWorkload() const { return Resource::IsWorkloadKind(kind.view()); }
  bool IsClaim() const { return kind == "PersistentVolumeClaim"; }
  bool IsFederated() const {
    return kind.view().starts_with(kFederatedPrefix) && Unfederated().IsWorkload();
  }
  bool IsClusterPolicy() const {
    return kind == "ClusterPropagationPolicy" || kind == "ClusterOverridePolicy";
  }
  ObjectId Federated() const { return {key, Symbol(fmt::format("{}{}", kFederatedPrefix, kind))}; }
  ObjectId Unfederated() const {
    return {key, Symbol(kind.view().substr(kFederatedPrefix.size()))};
  }
  auto operator<=>(const ObjectId&) const = default;
};

// An object of any kind, as JSON, with a few fields decoded.
struct Unstructured : Object {
  explicit Unstructured(Object metadata) : Object(std::move(metadata)) {}

  std::string content;  // As JSON, without status, resourceVersion, generation and finalizers.
  std::string status;   // As JSON.
  int64_t generation = 0;
  std::vector<Symbol> finalizers;
  bool spec_has_other_author = false;  // A field manager other than Berth has edited the spec.

  bool has_controller = false;                   // Something other than Berth writes its status.
  std::map<Symbol, std::string> selected_kinds;  // Of a policy, each with its apiVersion.

  // Of a workload.
  int64_t replicas = 0;
  int64_t ready = 0;
  int64_t available = 0;
  int64_t pods = 0;
  int64_t updated = 0;     // The pods that its controller will not replace.
  bool observed = false;   // Its controller has seen this generation.
  bool rolling = false;    // Some of a Deployment's pods are of an older template.
  std::string job_result;  // Complete or Failed, for a Job.
  std::string failure;     // Why its pods cannot be created.
  std::optional<absl::Time> deadline_exceeded_at;

  // Of a custom workload. See AsCustomWorkload.
  std::string custom_count_path;
  std::optional<CustomReplica> custom;

  const Symbol& Annotation(std::string_view name) const { return annotations[Symbol(name)]; }
  bool IsManagedByBerth() const;
  // Of something that Berth made.
  ObjectId PolicyId() const;
  bool HasOurFinalizer() const;
  std::shared_ptr<const InputObject> AsInput(const ApiKind& api) const;
};

using UnstructuredPtr = std::shared_ptr<const Unstructured>;

// With its counts read, if its kind has a ReplicasField. Otherwise the same object.
UnstructuredPtr AsCustomWorkload(UnstructuredPtr object, const ApiKind& kind,
                                 const PodKinds& configured);

// The same kind, decoded as Unstructured.
ApiKind AsUnstructured(ApiKind kind);

}  // namespace berth::federation
