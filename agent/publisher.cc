#include "agent/publisher.h"

#include <algorithm>
#include <bit>

#include "agent/audit.h"
#include "base/clock.h"
#include "base/log.h"
#include "kube/model/names.h"

namespace berth::agent {
namespace {

// Logs a change only, so that an outage is two lines.
void Note(std::string_view source, absl::Status& last, absl::Status now) {
  if (now.ok() && !last.ok()) Log(LogLevel::kInfo, "source is up", {{"source", source}});
  if (!now.ok() && now != last) {
    Log(LogLevel::kWarning, "source is down", {{"source", source}, {"error", Message(now)}});
  }
  last = std::move(now);
}

}  // namespace

WantedAnnotations AnnotationsFor(const Inventory* inventory, const Usage* usage) {
  WantedAnnotations wanted = {{names::kGpusInUse, std::nullopt}};
  if (inventory != nullptr) wanted[names::kGpuTopology] = inventory->topology.ToJson();
  if (usage != nullptr) wanted[names::kGpusInUse] = gpu::FormatGpuList(usage->in_use);
  return wanted;
}

AgentStatus Publisher::agent_status() const {
  const MutexLock lock(mutex_);
  return shown_;
}

void Publisher::Run(const std::stop_token& stop) {
  // Wait for the first inventory, or a restart would remove annotations and then write them again.
  while (!poller_.Latest().attempted && SleepFor(absl::Milliseconds(20), stop)) {
  }
  for (; !stop.stop_requested(); SleepFor(settings_.interval, stop)) {
    Step(stop);
    const MutexLock lock(mutex_);
    shown_ = agent_status_;
  }
  if (const absl::Status status = Withdraw(); !status.ok()) {
    Log(LogLevel::kWarning, "could not withdraw the GPUs in use", {{"error", Message(status)}});
  }
}

void Publisher::Step(const std::stop_token& stop) {
  const InventoryPoller::Result latest = poller_.Latest();
  const absl::StatusOr<DeviceAllocations> allocations = ListAllocations(settings_);
  Note("nvidia-smi", agent_status_.nvidia_smi, latest.status);
  // A container that has lost NVML never gets it back. One that never had it waits for the driver.
  constexpr int kMaxFailures = 3;
  agent_status_.alive =
      latest.inventory && latest.failures >= kMaxFailures ? latest.status : absl::OkStatus();
  Note("kubelet", agent_status_.kubelet, allocations.status());
  Observation observation{latest.inventory,
                          allocations.ok() ? std::optional(*allocations) : std::nullopt};
  if (observation == observation_ && SteadyNow() < sync_at_) return;

  observation_ = std::move(observation);
  const absl::Status synced = Sync(stop);
  if (stop.stop_requested()) return;
  Note("api-server", agent_status_.api_server, synced);
  backoff_ = synced.ok() ? absl::ZeroDuration()
                         : std::min(2 * backoff_ + settings_.interval, settings_.resync_interval);
  sync_at_ = SteadyNow() + (synced.ok() ? settings_.resync_interval : backoff_);
}

absl::Status Publisher::Sync(const std::stop_token& stop) {
  BERTH_ASSIGN_OR_RETURN(const NodePtr node, node_.Get(stop));
  const auto& [inventory, allocations] = observation_;
  absl::StatusOr<std::vector<PodPtr>> pods = std::vector<PodPtr>();
  std::optional<Usage> usage;
  if (inventory != nullptr && allocations) {
    if (!allocations->empty()) pods = node_.Pods(stop);
    if (pods.ok()) usage = UsageOf(*inventory, *allocations, *pods);
  }
  const WantedAnnotations wanted = AnnotationsFor(inventory.get(), usage ? &*usage : nullptr);
  BERTH_ASSIGN_OR_RETURN(const bool wrote, node_.Annotate(*node, wanted, stop));
  if (wrote) {
    ++agent_status_.writes;
    Log(LogLevel::kInfo, "published",
        {{"gpus_in_use", wanted.at(names::kGpusInUse).value_or("unknown")}});
  }
  ++agent_status_.syncs;
  Account(*node, std::move(usage));
  return pods.status();
}

void Publisher::Account(const Node& node, std::optional<Usage> usage) {
  if (observation_.inventory == nullptr) return;
  const Inventory& inventory = *observation_.inventory;
  agent_status_.gpus = std::ssize(inventory.uuids);
  agent_status_.gpus_in_use = usage ? std::popcount(usage->in_use) : 0;
  agent_status_.unknown_devices = usage ? usage->unknown_devices : 0;
  std::vector<AuditResult> outcomes;
  if (usage && usage_ && inventory.uuids == uuids_) {
    outcomes = Audit(inventory.topology, node, Symbol(settings_.resource), *usage_, *usage);
  }
  for (const auto& [pod_gpus, predicted, real] : outcomes) {
    ++agent_status_.pods_checked;
    if (real >= predicted) continue;
    ++agent_status_.pods_worse;
    Log(LogLevel::kWarning, "worse than predicted",
        {{"pod", pod_gpus.pod->key.ToString()},
         {"gpus", gpu::FormatGpuList(pod_gpus.gpus)},
         {"predicted", gpu::NameOf(predicted)},
         {"real", gpu::NameOf(real)}});
  }
  usage_ = std::move(usage);
  uuids_ = inventory.uuids;
}

absl::Status Publisher::Withdraw() {
  BERTH_ASSIGN_OR_RETURN(const NodePtr node, node_.Get({}));
  return node_.Annotate(*node, AnnotationsFor(nullptr, nullptr), {}).status();
}

}  // namespace berth::agent
