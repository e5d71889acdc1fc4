#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/profile.h"

namespace berth {

// A KubeSchedulerConfiguration, as far as it bears on where pods go.
struct SchedulerConfig {
  std::vector<Profile> profiles;
  std::vector<std::string> unmodelled;  // Each as "NAME:LINE: what".
};

// Errors are "NAME:LINE: path: cause". An extender is taken to be Berth if one of `ours` is a
// profile.
absl::StatusOr<SchedulerConfig> ParseSchedulerConfig(std::string_view name, std::string_view text,
                                                     const Config& ours);

// Has one of Berth's profiles filter as the kube-scheduler in front of it does, and in advise mode
// also score as it does.
void FollowScheduler(const SchedulerConfig& scheduler, Profile& profile);
// Whether that profile of kube-scheduler's runs DynamicResources.
bool AllocatesDevices(const Profile& of_scheduler);

}  // namespace berth
