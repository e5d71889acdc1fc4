#include "engine/claim_monitor.h"

#include <set>

namespace berth {
namespace {

// A Bind that finds its device taken gives it back sooner.
constexpr absl::Duration kCompareAfter = absl::Seconds(1);
// A Bind has one TTL to send its Binding. Any replica may undo it after this many.
constexpr int kTtlsUntilAbandoned = 3;
constexpr int kMaxClaimsAtOnce = 2000;

}  // namespace

void ClaimMonitor::OnClaim(const dra::ResourceClaim& claim) {
  if (claim.allocation)
    to_compare_.push_back({claim.key, claim.version, cluster_.now() + kCompareAfter});
  if (claim.annotations.Has(names::kReservedAt)) ReviewLater(claim);
}

void ClaimMonitor::ReviewLater(const dra::ResourceClaim& claim) {
  to_review_.push_back(
      {claim.key, claim.version, cluster_.now() + kTtlsUntilAbandoned * bookings_.ttl()});
}

bool ClaimMonitor::IsDue(const std::deque<Due>& queue) const {
  return !queue.empty() && queue.front().at <= cluster_.now();
}

ClaimMonitor::ClaimPtr ClaimMonitor::Pop(std::deque<Due>& queue) const {
  ClaimPtr claim = cluster_.Get<dra::ResourceClaim>(queue.front().claim);
  if (claim && claim->version != queue.front().version) claim = nullptr;
  queue.pop_front();
  return claim;
}

std::optional<dra::Conflict> ClaimMonitor::ConflictOf(const dra::ResourceClaim* claim) const {
  if (claim == nullptr) return std::nullopt;
  return cluster_.Track<dra::DeviceState>().ConflictOf(*claim);
}

void ClaimMonitor::Review(const ClaimPtr& claim, Batch& batch) {
  bool waits = false;
  for (const Owner& consumer :
       claim->IsForExtendedResources() ? std::vector{claim->owner} : claim->consumers) {
    PodPtr pod = cluster_.Get<Pod>({claim->key.ns, consumer.name});
    if (!pod || pod->uid != consumer.uid || !pod->node_name.empty()) continue;
    waits = true;
    const Booking* booking = bookings_.Find(pod->uid);
    if (booking == nullptr || booking->can_move())
      batch.abandoned.push_back({claim, std::move(pod)});
  }
  if (waits) ReviewLater(*claim);
}

ClaimMonitor::Batch ClaimMonitor::Next() {
  Batch batch;
  std::erase_if(duplicates_, [&](const auto& entry) {
    return !ConflictOf(cluster_.Find<dra::ResourceClaim>(entry.first));
  });
  for (int i = 0; i < kMaxClaimsAtOnce && IsDue(to_compare_); ++i) {
    const ClaimPtr claim = Pop(to_compare_);
    const std::optional<dra::Conflict> conflict = ConflictOf(claim.get());
    if (conflict && duplicates_.emplace(claim->key, conflict->device).second)
      batch.duplicates.push_back({claim, *conflict});
  }
  for (int i = 0; i < kMaxClaimsAtOnce && IsDue(to_review_); ++i) {
    if (const ClaimPtr claim = Pop(to_review_)) Review(claim, batch);
  }
  return batch;
}

size_t ClaimMonitor::CountDuplicateDevices() const {
  std::set<dra::DeviceId> devices;
  for (const auto& [claim, device] : duplicates_) devices.insert(device);
  return devices.size();
}

}  // namespace berth
