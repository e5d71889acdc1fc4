#pragma once

#include <optional>
#include <string>

#include "engine/profile.h"

// Keeps objects that could not be read whole from passing for what they may not be.
namespace berth {

// The name under which these refusals are given. It is in no profile, and has no Plugin.
const ProfilePlugin& UnreadablePlugin();

// Says "not judged", and why, if the pod or an object that it depends on is unreadable.
std::optional<std::string> WhyNotJudged(const Pod& pod, const ClusterState& cluster);

// Refuses the nodes whose state is not known. It has no filter if there are none.
Stages RefuseUnreadableNodes(const Pod& pod, const ClusterState& cluster);

}  // namespace berth
