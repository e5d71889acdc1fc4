#pragma once

#include "federation/admission/review.h"
#include "kube/client/client.h"

namespace berth::federation {

// An AccessReader that asks the hub's discovery, and makes a SubjectAccessReview. For a kind that
// the hub lacks, the user needs the right on every resource of its group.
absl::StatusOr<KindAccess> ReadKindAccess(const Client& hub, const ResourceSelector& selector,
                                          const Field& user);

}  // namespace berth::federation
