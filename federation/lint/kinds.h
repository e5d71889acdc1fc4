#pragma once

#include "federation/policy/bindings.h"

namespace berth::federation {

// Finds what policies select and Berth would not send: the rules `unsent-kind` and `escalation`.
// Each problem is located at the policy.
void LintKinds(const Hub& hub, std::span<const ObjectBinding> bindings, Problems& problems);

// The role that a RoleBinding grants, unless it is one that every cluster has. A member is sent the
// binding only once it has the hub's role of that name, since its own may allow more.
std::optional<std::pair<Symbol, ObjectKey>> RoleToPrecede(const Resource& resource);

// Why a namespace's policy does not send the kind.
std::string OnlyByClusterPolicy(const Symbol& kind);

}  // namespace berth::federation
