#pragma once

#include <optional>
#include <string>

#include "engine/profile.h"

// Refuses a pod or a node whose fit depends on an object that could not be fully decoded.
namespace berth {

// The name under which these refusals are given. It is in no profile, and has no Plugin.
const ProfilePlugin& UnreadablePlugin();

// Says "not judged", and why, if the pod or an object that it depends on is unreadable.
std::optional<std::string> WhyNotJudged(const Pod& pod, const ClusterView& cluster);

// Refuses the nodes whose state is not known. It has no filter if there are none.
Stages RefuseUnreadableNodes(const Pod& pod, const ClusterView& cluster);

}  // namespace berth
