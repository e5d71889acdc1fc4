#pragma once

#include <nlohmann/json.hpp>

#include "federation/members/join.h"

namespace berth::federation {

// The metadata and spec of the KubeFedCluster that a request asks for, or what is wrong with it.
// None of the administrator's credentials go into it.
absl::StatusOr<nlohmann::json> ClusterToRegister(const JoinRequest& request,
                                                 const Connection& member_admin);

}  // namespace berth::federation
