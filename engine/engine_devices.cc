// The part of Engine that follows ResourceClaims, and checks a pod's devices as it is bound.
#include <algorithm>

#include "engine/engine.h"
#include "engine/filter_result.h"

namespace berth {
namespace {

// Empty if its devices are not of one node.
Symbol NodeOf(const dra::Allocation& allocation) {
  Pod pinned;
  pinned.required_node_affinity = allocation.nodes;
  return pinned.TargetNode();
}

bool HaveSameDevices(const dra::PodDevicesPtr& a, const dra::PodDevicesPtr& b) {
  if (!a || !b) return a == b;
  return std::ranges::equal(a->claims, b->claims, [](const auto& one, const auto& other) {
    return one.key == other.key && one.allocation->devices == other.allocation->devices;
  });
}

}  // namespace

void Engine::OnDeviceObjectChanged(const Object* before, const Object* after) {
  if (const auto* slice = after != nullptr ? after->As<dra::ResourceSlice>() : nullptr)
    freed_.Add(slice->node);
  const auto* was = before != nullptr ? before->As<dra::ResourceClaim>() : nullptr;
  const auto* claim = after != nullptr ? after->As<dra::ResourceClaim>() : nullptr;
  if (was != nullptr && was->allocation && (claim == nullptr || !claim->allocation))
    freed_.Add(NodeOf(*was->allocation));
  if (claim == nullptr) return;
  claim_monitor_.OnClaim(*claim);
  claims_changed_.notify_all();
}

bool Engine::AllocatesFor(const Pod& pod) {
  const MutexLock lock(mutex_);
  const Profile* profile = config_.Find(pod.scheduler_name);
  return profile != nullptr && profile->allocates_devices() && dra::MayUseDevices(pod, cluster_);
}

absl::Status Engine::RenewDevices(const Booking& booking) {
  const PodPtr pod = booking.pod;
  const Profile* profile = config_.Find(pod->scheduler_name);
  if (profile == nullptr || !profile->allocates_devices() || !booking.can_move() ||
      !dra::MayUseDevices(*pod, cluster_))
    return absl::OkStatus();
  // The booking has kept the rest of its room.
  Profile of_devices = *profile;
  std::erase_if(of_devices.plugins, [](const ProfilePlugin& plugin) {
    return plugin.name != kDynamicResources && (plugin.name != "GpuLocality" || !plugin.filters);
  });
  BERTH_ASSIGN_OR_RETURN(const Decision decision, CheckNode(pod, of_devices, {}, booking.node));
  if (!HaveSameDevices(decision.devices, pod->devices))
    bookings_.SetDevices(pod->uid, decision.devices);
  return absl::OkStatus();
}

Engine::DevicesToWrite Engine::BookedDevices(const Symbol& uid) {
  const MutexLock lock(mutex_);
  const Booking* booking = bookings_.Find(uid);
  DevicesToWrite booked{booking != nullptr ? booking->pod->devices : nullptr, {}, bookings_.ttl()};
  for (const auto& [key, object] : cluster_.objects(Kind::kDeviceClass))
    booked.classes[key.name] = std::static_pointer_cast<const dra::DeviceClass>(object);
  return booked;
}

absl::Status Engine::AwaitClaims(const Pod& pod, std::span<const ObjectKey> claims,
                                 absl::Time deadline) {
  const MutexLock lock(mutex_);
  for (const ObjectKey& key : claims) {
    const auto* claim = cluster_.Find<dra::ResourceClaim>(key);
    for (; claim == nullptr || !claim->IsReservedFor(pod.uid);
         claim = cluster_.Find<dra::ResourceClaim>(key)) {
      if (clock_() >= deadline) return Refuse("the watch does not show claim {}", key.name);
      claims_changed_.wait_for(mutex_, absl::ToChronoNanoseconds(deadline - clock_()));
    }
    if (const auto conflict = cluster_.Track<dra::DeviceState>().ConflictOf(*claim))
      return Refuse("{}", conflict->Describe());
  }
  return absl::OkStatus();
}

ClaimMonitor::Batch Engine::NextClaimFaults() {
  const MutexLock lock(mutex_);
  AdvanceTime();
  return claim_monitor_.Next();
}

size_t Engine::CountDuplicateDevices() {
  const MutexLock lock(mutex_);
  return claim_monitor_.CountDuplicateDevices();
}

}  // namespace berth
