#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "federation/lint/gate.h"
#include "federation/policy/lint_field.h"

namespace berth::federation {

// The hub's source objects in one namespace, and every KubeFedCluster.
using HubReader = std::function<absl::StatusOr<InputObjects>(const Symbol& ns)>;

// Whether the hub serves a kind, and whether the author of a request may create its objects.
struct KindAccess {
  bool served = true;
  bool namespaced = true;
  bool may_create = true;
};
// `user` is the request's userInfo.
using AccessReader =
    std::function<absl::StatusOr<KindAccess>(const ResourceSelector& selector, const Field& user)>;

// Answers an AdmissionReview v1 by linting the hub as it would be with the object. Fails with
// InvalidArgument if the text is not a review, and with Unavailable if the hub cannot be read.
absl::StatusOr<std::string> Review(std::string_view admission_review, const HubReader& read_hub,
                                   const Gate& gate, const AccessReader& read_access = {});

}  // namespace berth::federation
