#pragma once

#include <memory>
#include <vector>

#include "engine/profile.h"
#include "federation/policy/policy.h"

namespace berth::federation {

// All that a federation's hub holds, in every dialect. Each list is in name order.
struct Hub {
  std::vector<Member> members;
  std::vector<Resource> resources;
  std::vector<Policy> policies;
  std::vector<OverridePolicy> overrides;
  Problems problems;  // Found while reading.
  // Stored objects that bear on a plan, but could not be read. Each is among `problems` too.
  std::vector<Resource> unreadable;
  InputObjects manifests;  // The documents that no API server gave.
  PodKinds pod_kinds;      // The configuration's.

  // A later document replaces an earlier one of the same kind and name.
  static Hub Read(std::span<const std::shared_ptr<const InputObject>> documents,
                  const Symbol& default_namespace, PodKinds pod_kinds = {});

  const Member* FindMember(const Symbol& name) const;
  const Resource* FindResource(const Symbol& kind, const ObjectKey& key) const;
  // Those of the policy's dependentOverrides that do not exist.
  std::vector<Symbol> MissingOverrides(const Policy& policy) const;
};

}  // namespace berth::federation
