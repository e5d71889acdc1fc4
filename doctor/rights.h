#pragma once

#include <span>

#include "doctor/deployed.h"
#include "doctor/finding.h"
#include "kube/decode/kinds.h"

// What each program must be allowed to do.
namespace berth::doctor {

struct Right {
  std::string verb;
  std::string group;
  std::string resource;
  std::string subresource;
  std::string ns;  // Empty for every namespace.
  std::string name;
  std::string_view feature;  // Set if only that needs it.
};

using Rights = std::vector<Right>;

// `serves` tells whether the cluster has a custom resource that Berth can do without.
Rights RightsOf(Program program, absl::FunctionRef<bool(const ApiKind&)> serves);
Rights RightsToLead(const ObjectKey& lease);

// A SubjectAccessReview for a service account, or with none a SelfSubjectAccessReview.
std::string AccessReview(const Right& right, const std::optional<ObjectKey>& account);

Findings CheckRights(std::string_view who, Program program, std::span<const Right> denied);

}  // namespace berth::doctor
