#pragma once

#include <functional>
#include <stop_token>

#include "kube/client/client.h"
#include "plugins/api/inputs.h"

// Reading a plugin's Watch from an API server. Errors name the kind.
namespace berth {

absl::Status ListWatched(const Client& client, const Watch& watch, ListPager::Visitor visit);

// Calls `changed` after the first list, and then at most ten times a second. Returns why it cannot
// go on, or OK at `stop`.
absl::Status FollowWatched(const Client& client, const Watch& watch, const std::stop_token& stop,
                           const std::function<void(ObjectPtr objects)>& changed);

}  // namespace berth
