#pragma once

#include <memory>
#include <string>

#include "federation/policy/bindings.h"
#include "federation/reconcile/store.h"

// A revision is all that a policy sends, with its overrides and without its counts. The hub keeps
// the good ones as Secrets in its system namespace, since they may hold Secrets, and since whoever
// could edit one could send anything.
namespace berth::federation {

// A label of such a Secret: the UID of the policy.
inline constexpr std::string_view kRevisionOfLabel = "berth.dev/revision-of";
// An annotation: the policy's namespace.
inline constexpr std::string_view kRevisionNamespaceKey = "berth.dev/namespace";

// It points into the hub.
struct Revision {
  static Revision Of(const Policy& policy, std::span<const PolicyBinding> bindings,
                     const ObjectBinding& objects, const Hub& hub);

  // Null if the hub does not keep it.
  static std::shared_ptr<const Hub> Load(const Unstructured& policy, const std::string& hash,
                                         const Store& hub, const PodKinds& pod_kinds);
  static ObjectId IdOf(const Unstructured& policy, const std::string& hash);
  Write CreateWrite(const Unstructured& policy) const;

  std::string hash;
  std::vector<const Resource*> resources;
  std::vector<const OverridePolicy*> overrides;
};

// Deletes those that no policy's status names.
void DeleteUnusedRevisions(Store& hub, absl::Time now);

}  // namespace berth::federation
