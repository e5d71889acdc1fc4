#pragma once

#include <span>
#include <string>

#include "federation/members/objects.h"
#include "federation/members/pods.h"
#include "federation/members/registration.h"
#include "federation/members/unjoin.h"

// A hub's members and their pods, for people and as -o json.
namespace berth::report {

std::string Text(std::span<const federation::Registration> registrations, absl::Time now);
std::string Json(std::span<const federation::Registration> registrations);
// `ns` is empty if all were asked for.
std::string Text(const federation::MemberPods& found, const Symbol& ns, absl::Time now);
std::string Json(const federation::MemberPods& found);
std::string Text(const federation::FromMembers<federation::MemberObject>& found, const Symbol& ns,
                 absl::Time now);
std::string Json(const federation::FromMembers<federation::MemberObject>& found);
std::string Text(const federation::FromMembers<federation::MemberEvent>& found, const Symbol& ns,
                 absl::Time now);
std::string Json(const federation::FromMembers<federation::MemberEvent>& found);
std::string Text(const federation::UnjoinRequest& request, const federation::Unjoined& result);

}  // namespace berth::report
