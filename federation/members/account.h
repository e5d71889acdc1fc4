#pragma once

#include <string>
#include <vector>

#include "kube/client/client.h"
#include "kube/decode/served_kind.h"

namespace berth::federation {

struct AccountToken {
  std::string value;
  absl::Time expires = absl::InfiniteFuture();
};

// One hub's ServiceAccount in a member, with its role, binding and token. All are named for the
// hub, so that two hubs share none.
class Account {
 public:
  explicit Account(std::string_view hub_id);

  absl::StatusOr<AccountToken> Grant(const Client& member, bool allow_secrets,
                                     std::span<const ServedKindPtr> further_kinds) const;
  // Returns whether any of it was there. The namespace stays: other hubs' accounts are in it, and
  // the member may be a hub itself.
  absl::StatusOr<bool> Revoke(const Client& member) const;
  // The same as a kubectl command.
  std::string RevokeCommand() const;

 private:
  absl::StatusOr<AccountToken> LastingToken(const Client& member, const std::string& uid) const;
  absl::StatusOr<AccountToken> ExpiringToken(const Client& member) const;

  ObjectKey key_;
};

}  // namespace berth::federation
