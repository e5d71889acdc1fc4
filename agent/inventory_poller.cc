#include "agent/inventory_poller.h"

#include <algorithm>

#include "base/clock.h"
#include "base/process.h"

namespace berth::agent {
namespace {

// After a failure, as while the driver is still loading.
constexpr absl::Duration kInventoryRetry = absl::Seconds(10);

}  // namespace

absl::StatusOr<Inventory> QueryInventory(const Settings& settings) {
  const absl::Time deadline = SteadyNow() + settings.smi_timeout;
  const Smi smi = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), settings.nvidia_smi);
    return RunProgram(arguments, {}, deadline - SteadyNow());
  };
  BERTH_ASSIGN_OR_RETURN(Inventory inventory, TakeInventory(smi));
  for (const std::string& uuid : inventory.uuids) inventory.topology.uuids.emplace_back(uuid);
  if (settings.device_plugin != "arbitrary") return inventory;
  inventory.topology.arbitrary_pick = true;
  // Without them the GPUs in use are not known, and Berth assumes the worst.
  inventory.uuids_by_device = DeviceFilesIn(smi({"-q"}).value_or(""));
  return inventory;
}

InventoryPoller::InventoryPoller(const Settings& settings)
    : settings_(settings), thread_([this](const std::stop_token& stop) {
        while (SleepFor(Attempt(), stop)) {
        }
      }) {}

InventoryPoller::Result InventoryPoller::Latest() const {
  const MutexLock lock(mutex_);
  if (SteadyNow() < overdue_at_) return latest_;
  return {latest_.inventory, absl::DeadlineExceededError("nvidia-smi hangs and cannot be killed"),
          true};
}

absl::Duration InventoryPoller::Attempt() {
  {
    const MutexLock lock(mutex_);
    overdue_at_ = SteadyNow() + 2 * settings_.smi_timeout;
  }
  absl::StatusOr<Inventory> inventory = QueryInventory(settings_);
  const MutexLock lock(mutex_);
  overdue_at_ = absl::InfiniteFuture();
  latest_.status = inventory.status();
  latest_.attempted = true;
  latest_.failures =
      inventory.ok() || absl::IsDeadlineExceeded(latest_.status) ? 0 : latest_.failures + 1;
  if (!inventory.ok()) return std::min(settings_.topology_interval, kInventoryRetry);
  latest_.inventory = std::make_shared<const Inventory>(*std::move(inventory));
  return settings_.topology_interval;
}

}  // namespace berth::agent
