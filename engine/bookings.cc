#include "engine/bookings.h"

#include <algorithm>

namespace berth {
namespace {

// The watch will show a bound pod unless it has finished already, so this is only a backstop.
constexpr absl::Duration kMaxUnconfirmed = absl::Minutes(5);

}  // namespace

Labels Booking::BindingAnnotations() const {
  Labels all = annotations;
  if (record) all.Set(names::kDecision, Symbol(record->ToJson()));
  return all;
}

const Booking* Bookings::Find(const Symbol& uid) const {
  const auto found = by_uid_.find(uid);
  return found != by_uid_.end() ? &found->second : nullptr;
}

void Bookings::Book(Decision decision, bool reserved) {
  if (const Booking* earlier = Find(decision.pod->uid)) freed_.Add(earlier->node);
  const PodPtr pod = Commit(decision, cluster_);
  const absl::Time now = cluster_.now();
  by_uid_[decision.pod->uid] = {.pod = pod,
                                .node = decision.node,
                                .annotations = std::move(decision.annotations),
                                .made = now,
                                .expires = now + ttl_,
                                .reserved = reserved,
                                .record = std::move(decision.record)};
}

void Bookings::SetDevices(const Symbol& uid, dra::PodDevicesPtr devices) {
  Booking& booking = by_uid_.at(uid);
  booking.pod =
      Commit({.pod = booking.pod, .node = booking.node, .devices = std::move(devices)}, cluster_);
}

void Bookings::Unreserve(const Symbol& uid) {
  const auto found = by_uid_.find(uid);
  if (found == by_uid_.end()) return;
  found->second.reserved = false;
  found->second.expires = std::max(found->second.expires, cluster_.now() + ttl_);
}

void Bookings::Release(const Symbol& uid) {
  if (const auto released = by_uid_.extract(uid)) {
    cluster_.RemovePod(released.key());
    freed_.Add(released.mapped().node);
  }
}

void Bookings::BindStarted(const Symbol& uid) { ++by_uid_.at(uid).binds_in_flight; }

void Bookings::BindEnded(const Symbol& uid, BindOutcome outcome) {
  const auto found = by_uid_.find(uid);
  if (found == by_uid_.end() || found->second.binds_in_flight == 0) return;
  Booking& booking = found->second;
  --booking.binds_in_flight;
  booking.bound |= outcome == BindOutcome::kBound;
  booking.expires = cluster_.now() + (booking.bound ? kMaxUnconfirmed : ttl_);
  if (outcome == BindOutcome::kRefused && booking.can_move() && !booking.reserved) Release(uid);
}

bool Bookings::IsProvisioning(const Booking& booking) const {
  return std::ranges::any_of(booking.pod->claims, [&](const PodClaim& use) {
    const auto* claim = cluster_.Find<Claim>({booking.pod->key.ns, use.name});
    return claim != nullptr && claim->volume.empty() && claim->selected_node == booking.node;
  });
}

std::vector<PodPtr> Bookings::Expire() {
  const absl::Time now = cluster_.now();
  std::vector<PodPtr> expired;
  for (auto& [uid, booking] : by_uid_) {
    if (booking.can_move() && IsProvisioning(booking)) booking.expires = now + ttl_;
    if (booking.binds_in_flight == 0 && !booking.reserved && booking.expires <= now)
      expired.push_back(booking.pod);
  }
  for (const PodPtr& pod : expired) Release(pod->uid);
  return expired;
}

}  // namespace berth
