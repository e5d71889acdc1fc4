#pragma once

#include <optional>
#include <span>

#include "federation/reconcile/member_view.h"

namespace berth::federation {

struct MemberStatus {
  Write write;
  std::vector<Symbol> changed_labels;  // Of the protected ones.
};

// Nothing if the KubeFedCluster's status is right as it is.
std::optional<MemberStatus> StatusOfMember(const ObjectId& id, const Stored& cluster,
                                           const MemberView& view,
                                           std::span<const Symbol> protected_labels,
                                           absl::Time now);

}  // namespace berth::federation
