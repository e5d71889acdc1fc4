#pragma once

#include <nlohmann/json.hpp>

#include "federation/members/api_server.h"

// How `join` makes objects, and knows them again.
namespace berth::federation {

// On what join makes in the hub: the member's ApiServer::Id.
inline constexpr std::string_view kMemberIdAnnotation = "join.berth.dev/cluster-id";

// A key in the namespace of the members' registrations and accounts.
ObjectKey SystemKey(std::string_view name);
// Of the hub's Secret for a member.
ObjectKey TokenKey(std::string_view member);

// `fields`, given a kind, a name and join's label. It is not the hub's label, under which the
// controller would sweep the object away.
std::string AsJoinMakes(const ApiKind& kind, const ObjectKey& key, nlohmann::json fields);
bool IsMadeByJoin(const Field& object);

absl::Status EnsureSystemNamespace(const ApiServer& server);

}  // namespace berth::federation
