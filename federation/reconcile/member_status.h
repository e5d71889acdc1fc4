#pragma once

#include <optional>
#include <span>

#include "federation/reconcile/conditions.h"
#include "federation/reconcile/member_view.h"

namespace berth::federation {

struct MemberStatus {
  Write write;
  std::vector<Symbol> changed_labels;  // Of the protected ones.
};

// The parts of a member's status that come from the hub's namespaces.
struct MemberFindings {
  // Those of which it has copies, so that a new leader watches them though no policy selects them.
  std::optional<std::vector<std::string>> further_kinds;
  std::optional<std::vector<std::string>>
      orphans;  // Unset while some namespace has yet to be checked.
  std::optional<Condition> drain;
};

// Nothing if the KubeFedCluster's status is right as it is.
std::optional<MemberStatus> StatusOfMember(const ObjectId& id, const Unstructured& cluster,
                                           const MemberView& view, const MemberFindings& findings,
                                           std::span<const Symbol> protected_labels,
                                           absl::Time now);

}  // namespace berth::federation
