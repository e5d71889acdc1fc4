#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kube/client/client.h"

namespace berth::federation {

struct UnjoinRequest {
  std::string name;
  std::optional<Connection> member_admin;  // Without it, the account stays in the member.
  absl::Duration timeout = absl::Minutes(5);
  bool force = false;
};

struct Unjoined {
  std::vector<std::string> obstacles;  // Why it is still a member; none if it has left.
  std::string revoke_command;          // If the account is still in the member.
  absl::Status revoke_failure;
};

// Has the member drained, and then undoes JoinMember. Run again, it goes on where it stopped.
absl::StatusOr<Unjoined> UnjoinMember(const Client& hub, const UnjoinRequest& request);

}  // namespace berth::federation
