#pragma once

#include <string>
#include <vector>

#include "kube/client/client.h"

namespace berth::federation {

struct JoinRequest {
  std::string name;
  std::vector<std::string> labels;  // "key=value"
  std::vector<std::string> taints;  // "key=value:Effect" or "key:Effect"
  bool allow_secrets = false;
  std::vector<std::string> allow_kinds;  // As kubectl spells them.
  std::string api_endpoint;              // Where the hub finds the member, if not where we do.
  std::string adopt_from;  // The identity of a hub whose copies there become this one's.
};

struct Joined {
  std::string endpoint;
  int64_t adopted = 0;
  std::vector<std::string> warnings;
};

// Gives the hub an account in the member, and registers the member once that works. A request
// that is refused makes nothing, and one that fails halfway may be repeated.
absl::StatusOr<Joined> JoinMember(const Client& hub, const Connection& member_admin,
                                  const JoinRequest& request);

}  // namespace berth::federation
