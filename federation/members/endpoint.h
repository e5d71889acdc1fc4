#pragma once

#include <string_view>

#include "base/status.h"
#include "kube/client/connection.h"
#include "kube/decode/document.h"

namespace berth::federation {

// How to reach the member that a KubeFedCluster and its Secret describe, over https only. Takes
// the token, the CA, proxyURL and disabledTLSValidations "*" and no more, so whoever writes those
// objects cannot make Berth read a file or run a command. No error holds the token.
absl::StatusOr<Connection> ConnectionTo(const Field& cluster, const Field& secret);

// The Secret's bearer token.
absl::StatusOr<std::string> TokenIn(const Field& secret);

// `url` without slashes at its end, if it may be a member's address.
absl::StatusOr<std::string> ParseEndpoint(std::string_view url);

}  // namespace berth::federation
