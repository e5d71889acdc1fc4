#include "agent/surveyor.h"

#include <algorithm>

#include "base/clock.h"
#include "base/process.h"

namespace berth::agent {
namespace {

// After a failure, as while the driver is still loading.
constexpr absl::Duration kSurveyRetry = absl::Seconds(10);

}  // namespace

absl::StatusOr<Inventory> Survey(const Settings& settings) {
  const absl::Time deadline = SteadyNow() + settings.smi_timeout;
  return TakeInventory([&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), settings.nvidia_smi);
    return RunProgram(arguments, {}, deadline - SteadyNow());
  });
}

Surveyor::Surveyor(const Settings& settings)
    : settings_(settings), thread_([this](const std::stop_token& stop) {
        while (SleepFor(Attempt(), stop)) {
        }
      }) {}

Surveyor::Result Surveyor::Latest() const {
  const std::lock_guard lock(mutex_);
  if (SteadyNow() < overdue_at_) return latest_;
  return {latest_.inventory, absl::DeadlineExceededError("nvidia-smi hangs and cannot be killed"),
          true};
}

absl::Duration Surveyor::Attempt() {
  {
    const MutexLock lock(mutex_);
    overdue_at_ = SteadyNow() + 2 * settings_.smi_timeout;
  }
  absl::StatusOr<Inventory> inventory = Survey(settings_);
  const MutexLock lock(mutex_);
  overdue_at_ = absl::InfiniteFuture();
  latest_.status = inventory.status();
  latest_.attempted = true;
  if (!inventory.ok()) return std::min(settings_.topology_interval, kSurveyRetry);
  latest_.inventory = std::make_shared<const Inventory>(*std::move(inventory));
  return settings_.topology_interval;
}

}  // namespace berth::agent
