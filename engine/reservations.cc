#include "engine/reservations.h"

#include <algorithm>

namespace berth {
namespace {

// The requeuer renews it well before.
constexpr absl::Duration kDrainingTtl = absl::Minutes(2);

// One pod's claims, with the devices of another pod's that are like them.
dra::PodDevicesPtr WithAllocationsOf(const dra::PodDevicesPtr& own,
                                     const dra::PodDevicesPtr& other) {
  if (!own || !other || own->claims.size() != other->claims.size()) return nullptr;
  auto swapped = std::make_shared<dra::PodDevices>(*other);
  swapped->pod = own->pod;
  for (size_t i = 0; i < own->claims.size(); ++i) swapped->claims[i].key = own->claims[i].key;
  return swapped;
}

}  // namespace

Reservation::Member* Reservation::Find(const Symbol& uid) {
  const auto found =
      std::ranges::find(members, uid, [](const Member& m) -> auto& { return m.pod->uid; });
  return found != members.end() ? &*found : nullptr;
}

Reservation* Reservations::Find(const ObjectKey& key) {
  const auto found = by_key_.find(key);
  return found != by_key_.end() ? &found->second : nullptr;
}

Reservation* Reservations::OfPod(const Symbol& uid) {
  const auto found = by_uid_.find(uid);
  return found != by_uid_.end() ? found->second : nullptr;
}

bool Reservations::IsTentative(const Symbol& uid) {
  const Reservation* reservation = OfPod(uid);
  return reservation != nullptr && reservation->phase != Reservation::Phase::kBinding;
}

absl::flat_hash_map<Symbol, std::string> Reservations::AwaitedNodes() const {
  absl::flat_hash_map<Symbol, std::string> nodes;
  for (const auto& [key, reservation] : by_key_) {
    if (reservation.phase >= Reservation::Phase::kReady) continue;
    const std::string reason = "the room is reserved for " + reservation.name;
    for (const Reservation::Member& member : reservation.members) nodes[member.node] = reason;
  }
  return nodes;
}

Reservation& Reservations::Reserve(const SchedulingUnit& unit, const Plan& plan,
                                   Reservation::Phase phase) {
  Release(unit.key);
  for (const SchedulingUnit::Member& member : unit.members) {
    if (const Reservation* earlier = OfPod(member.pod->uid)) Release(earlier->key);
  }
  Reservation& reservation = by_key_[unit.key] = {.key = unit.key,
                                                  .number = ++generation_,
                                                  .name = unit.Name(),
                                                  .phase = phase,
                                                  .is_group = unit.is_group(),
                                                  .confined = !unit.within.empty(),
                                                  .together = unit.together,
                                                  .priority = unit.priority(),
                                                  .any_bound = unit.placed > 0};
  for (const Decision& decision : plan.decisions) {
    reservation.members.push_back({decision.pod, decision.node});
    by_uid_[decision.pod->uid] = &reservation;
    bookings_.Book(decision, /*reserved=*/true);
  }
  Extend(reservation);
  return reservation;
}

void Reservations::Release(const ObjectKey& key) {
  const auto released = by_key_.extract(key);
  if (!released) return;
  ++generation_;
  for (const Reservation::Member& member : released.mapped().members) {
    const Symbol& uid = member.pod->uid;
    by_uid_.erase(uid);
    const Booking* booking = bookings_.Find(uid);
    booking != nullptr && booking->can_move() ? bookings_.Release(uid) : bookings_.Unreserve(uid);
  }
}

bool Reservations::YieldsTo(const Reservation& reservation, const SchedulingUnit& unit) {
  if (reservation.phase == Reservation::Phase::kBinding || reservation.key == unit.key)
    return false;
  const bool completes = unit.placed > 0 && reservation.phase == Reservation::Phase::kDraining;
  return completes || reservation.priority < unit.priority();
}

void Reservations::RemoveOwn(const SchedulingUnit& unit, WhatIf& what_if) {
  for (const SchedulingUnit::Member& member : unit.members) what_if.RemovePod(member.pod->uid);
  if (const Reservation* own = Find(unit.key)) {
    for (const Reservation::Member& member : own->members) what_if.RemovePod(member.pod->uid);
  }
}

bool Reservations::RemoveYielding(const SchedulingUnit& unit, WhatIf& what_if) const {
  bool any = false;
  for (const auto& [key, reservation] : by_key_) {
    if (!YieldsTo(reservation, unit)) continue;
    any = true;
    for (const Reservation::Member& member : reservation.members)
      what_if.RemovePod(member.pod->uid);
  }
  return any;
}

void Reservations::Displace(const SchedulingUnit& unit, const Symbol& node) {
  std::vector<ObjectKey> displaced;
  for (const auto& [key, reservation] : by_key_) {
    if (YieldsTo(reservation, unit) &&
        std::ranges::count(reservation.members, node, &Reservation::Member::node) > 0)
      displaced.push_back(key);
  }
  for (const ObjectKey& key : displaced) Release(key);
}

void Reservations::Filtered(Decision decision) {
  const Symbol uid = decision.pod->uid;
  Reservation& reservation = *OfPod(uid);
  Reservation::Member& member = *reservation.Find(uid);
  if (!std::exchange(member.filtered, true)) Extend(reservation);
  member.node = decision.node;
  const bool stays = reservation.has_barrier();
  bookings_.Book(std::move(decision), stays);
  if (!stays) RemoveMember(reservation, uid);
}

void Reservations::Swap(Reservation::Member& a, Reservation::Member& b) {
  std::swap(a.node, b.node);
  const dra::PodDevicesPtr of_a = bookings_.Find(a.pod->uid)->pod->devices;
  const dra::PodDevicesPtr of_b = bookings_.Find(b.pod->uid)->pod->devices;
  bookings_.Book({.pod = a.pod, .node = a.node, .devices = WithAllocationsOf(of_a, of_b)},
                 /*reserved=*/true);
  bookings_.Book({.pod = b.pod, .node = b.node, .devices = WithAllocationsOf(of_b, of_a)},
                 /*reserved=*/true);
}

bool Reservations::Arrive(const Symbol& uid) {
  Reservation& reservation = *OfPod(uid);
  if (!std::exchange(reservation.Find(uid)->at_barrier, true)) Extend(reservation);
  if (reservation.phase == Reservation::Phase::kReady &&
      std::ranges::all_of(reservation.members, &Reservation::Member::at_barrier)) {
    reservation.phase = Reservation::Phase::kBinding;
    ++generation_;
  }
  return reservation.phase == Reservation::Phase::kBinding;
}

void Reservations::BindEnded(const Symbol& uid, BindOutcome outcome) {
  Reservation* reservation = OfPod(uid);
  if (reservation == nullptr) return;
  if (outcome == BindOutcome::kBound) Extend(*reservation);
  reservation->any_bound |= outcome != BindOutcome::kRefused;
  // Once a member may be bound, the room is kept so that the group can be completed.
  const bool under_way = reservation->phase == Reservation::Phase::kBinding &&
                         (reservation->any_bound || IsProgressing(*reservation));
  if (outcome == BindOutcome::kRefused && !under_way) Release(reservation->key);
}

void Reservations::Forget(const Symbol& uid, bool bound) {
  Reservation* reservation = OfPod(uid);
  if (reservation == nullptr) return;
  reservation->any_bound |= bound;
  if (reservation->phase == Reservation::Phase::kBinding) {
    RemoveMember(*reservation, uid);
  } else {
    Release(reservation->key);
  }
}

void Reservations::RemoveMember(Reservation& reservation, const Symbol& uid) {
  by_uid_.erase(uid);
  std::erase_if(reservation.members, [&](const auto& member) { return member.pod->uid == uid; });
  if (reservation.members.empty()) Release(reservation.key);
}

void Reservations::Extend(Reservation& reservation) const {
  reservation.deadline =
      cluster_.now() +
      (reservation.phase == Reservation::Phase::kDraining ? kDrainingTtl : bookings_.ttl());
}

bool Reservations::IsProgressing(const Reservation& reservation) const {
  const auto is_terminating = [&](const PodPtr& victim) {
    const PlacedPod* placed = cluster_.FindPlacement(victim->uid);
    return placed != nullptr && (placed->pod->deleting || reservation.evictions_under_way);
  };
  const auto is_busy = [&](const Reservation::Member& member) {
    const Booking* booking = bookings_.Find(member.pod->uid);
    return booking != nullptr && (booking->binds_in_flight > 0 ||
                                  (member.filtered && bookings_.IsProvisioning(*booking)));
  };
  return std::ranges::any_of(reservation.victims, is_terminating) ||
         std::ranges::any_of(reservation.members, is_busy);
}

void Reservations::Expire() {
  std::vector<ObjectKey> expired;
  for (auto& [key, reservation] : by_key_) {
    if (IsProgressing(reservation)) Extend(reservation);
    if (reservation.deadline <= cluster_.now()) expired.push_back(key);
  }
  for (const ObjectKey& key : expired) Release(key);
}

}  // namespace berth
