#pragma once

#include "doctor/finding.h"
#include "doctor/scheduler_setup.h"

namespace berth::doctor {

inline constexpr int kDefaultExtenderPort = 8888;

// Finds the settings of a KubeSchedulerConfiguration that would break calls to Berth.
Findings CheckSchedulerSetup(const SchedulerSetup& setup, const BerthSide& berth);

}  // namespace berth::doctor
