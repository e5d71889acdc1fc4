// The part of Engine that plans groups, preempts, and holds Binds at a group's barrier.
#include <algorithm>

#include "engine/engine.h"
#include "engine/filter_result.h"

namespace berth {
namespace {

constexpr absl::Duration kFailureMemory = absl::Seconds(1);
// How often a Bind that waits looks at the clock.
constexpr absl::Duration kBarrierPoll = absl::Milliseconds(250);
constexpr std::string_view kWaitsForVictims = "it waits for its victims to terminate";

// A member that is like the pod, is not yet bound to its node in any way, and has one on offer.
Reservation::Member* FindSwap(Reservation& reservation, const Pod& pod,
                              const absl::flat_hash_set<Symbol>& offered) {
  const auto found =
      std::ranges::find_if(reservation.members, [&](const Reservation::Member& other) {
        return !other.filtered && !other.nominated && offered.contains(other.node) &&
               other.pod->spec() == pod.spec() &&
               other.pod->annotations[names::kGpuLink] == pod.annotations[names::kGpuLink];
      });
  return found != reservation.members.end() ? &*found : nullptr;
}

bool IsReady(const Reservation* reservation) {
  return reservation != nullptr && reservation->phase >= Reservation::Phase::kReady;
}

// The plan's scores, if the member keeps the node that the plan gave it.
DecisionRecordPtr RecordOfMember(const Decision& decision, const Booking& planned,
                                 const Reservation& reservation) {
  DecisionRecord record =
      planned.record && planned.node == decision.node ? *planned.record : *decision.record;
  if (reservation.is_group) record.basis = DecisionRecord::Basis::kGroup;
  if (reservation.preempted) record.basis = DecisionRecord::Basis::kPreemption;
  return std::make_shared<const DecisionRecord>(std::move(record));
}

}  // namespace

std::optional<FilterResult> Engine::FilterPlanned(const ExtenderArgs& args, const Profile& profile,
                                                  const RemoteResults& remote_results,
                                                  bool dry_run) {
  const PodPtr& pod = args.pod;
  const Reservation* own = reservations_.OfPod(pod->uid);
  if (own == nullptr && !group::HasPodGroupSpec(*pod)) return std::nullopt;
  std::string refusal;
  Symbol node;
  if (!IsReady(own)) {
    const SchedulingUnit unit = planner_.UnitOf(pod, profile);
    if (!unit.is_group() && (own == nullptr || !own->preempted || dry_run)) return std::nullopt;
    if (dry_run) {
      const Plan plan = planner_.FindFreeRoom(unit, profile, {.remote_results = &remote_results});
      node = plan.ok() ? plan.NodeOf(pod->uid) : Symbol();
      if (!plan.ok()) refusal = ReasonText("GroupLocality", WhyUnplaced(unit, plan).cause);
    } else {
      refusal = PlanGroup(unit, args, profile, remote_results);
    }
  } else if (dry_run) {
    node = bookings_.Find(pod->uid)->node;
  }

  if (refusal.empty() && !dry_run) {
    const bool alone = !reservations_.OfPod(pod->uid)->is_group;
    node = TakeReservedNode(args, profile, remote_results);
    if (node.empty() && alone) return std::nullopt;
  }
  if (!dry_run) attempts_[pod->uid] = {pod, cluster_.now(), node, node.empty()};
  return PassOnly(node, NodeNames(args), std::move(refusal));
}

std::string Engine::PlanGroup(const SchedulingUnit& unit, const ExtenderArgs& args,
                              const Profile& profile, const RemoteResults& remote_results) {
  const Reservation* own = reservations_.Find(unit.key);
  if (IsReady(own)) return ReasonText("GroupLocality", "other members of its group start first");
  if (const Failure* failure = RecentFailure(unit)) return failure->reason;

  Plan plan{.unplaced = unit.pod};
  // A domain of the nodes on offer spares kube-scheduler a second attempt.
  if (!unit.within.empty() && !args.node_names.empty() && own == nullptr) {
    WhatIf unchanged(cluster_);
    const CandidateNodes offered = FindNodes(args, unchanged);
    plan = planner_.ReserveFreeRoom(
        unit, profile, {.changed_nodes = offered.known, .remote_results = &remote_results});
  }
  if (!plan.ok())
    plan = planner_.ReserveFreeRoom(unit, profile, {.remote_results = &remote_results});
  if (plan.ok()) return "";
  if (const Plan evicting = planner_.FindVictims(unit, profile, remote_results); evicting.ok())
    planner_.Preempt(unit, evicting);
  own = reservations_.Find(unit.key);
  if (own != nullptr && own->phase == Reservation::Phase::kReady &&
      reservations_.OfPod(unit.pod->uid) == own)
    return "";
  const std::string reason = own != nullptr && own->phase == Reservation::Phase::kEvicting
                                 ? ReasonText("preemption", kWaitsForVictims)
                                 : ReasonText("GroupLocality", WhyUnplaced(unit, plan).cause);
  RecordFailure(unit, reason);
  return reason;
}

Symbol Engine::TakeReservedNode(const ExtenderArgs& args, const Profile& profile,
                                const RemoteResults& remote_results) {
  const PodPtr& pod = args.pod;
  Reservation& own = *reservations_.OfPod(pod->uid);
  Reservation::Member& member = *own.Find(pod->uid);
  const std::vector<Symbol> names = NodeNames(args);
  const absl::flat_hash_set<Symbol> offered(names.begin(), names.end());
  if (!offered.contains(member.node) && !member.nominated) {
    if (Reservation::Member* other = FindSwap(own, *pod, offered))
      reservations_.Swap(member, *other);
  }
  const bool on_offer = offered.contains(member.node);
  const std::vector<PlacedPod> departed =
      own.preempted ? freed_.Departed() : std::vector<PlacedPod>();
  Decision decision;
  {
    WhatIf what_if(cluster_);
    what_if.RemovePod(pod->uid);
    const CandidateNodes nodes = FindNodes(args, what_if);
    const NodeInfo* reserved = on_offer ? cluster_.FindNode(member.node.view()) : nullptr;
    ScheduleOptions how{.nodes = NodeSpan(&reserved, reserved != nullptr ? 1 : 0),
                        .remote_results = &remote_results,
                        .evicted = departed,
                        .whole_group = own.is_group,
                        .record = true};
    decision = Schedule(pod, profile, cluster_, how);
    // Any other node is as good if the filters keep it near the rest. Otherwise it is the last
    // resort, after kube-scheduler has been sent to the reserved node.
    const bool may_move = on_offer || pod->nominated_node == member.node || own.confined;
    if (decision.node.empty() && own.is_group && may_move) {
      how.nodes = nodes.known;
      decision = Schedule(pod, profile, cluster_, how);
    }
  }
  Symbol node = decision.node;
  if (!node.empty()) {
    decision.record = RecordOfMember(decision, *bookings_.Find(pod->uid), own);
    reservations_.Filtered(std::move(decision));
  } else if (on_offer) {
    reservations_.Release(own.key);
  } else if (!member.nominated) {
    member.filtered = false;
    requeuer_.Nominate(pod);
  }
  return node;
}

void Engine::TryPreempt(const SchedulingUnit& unit, const Profile& profile,
                        const RemoteResults& remote_results) {
  if (!planner_.CanEvict(profile) || !MayEvictFor(unit, profile, cluster_) ||
      RecentFailure(unit) != nullptr || requeuer_.IsPreempting(*unit.pod) ||
      reservations_.OfPod(unit.pod->uid) != nullptr)
    return;
  // It may fit on a node that was not offered, or once a booking has expired.
  if (FitsWithoutEvicting(unit.pod, profile, remote_results)) return;
  const Plan plan = planner_.FindVictims(unit, profile, remote_results);
  if (plan.ok()) {
    planner_.Preempt(unit, plan);
  } else {
    RecordFailure(unit, "");
  }
}

const Engine::Failure* Engine::RecentFailure(const SchedulingUnit& unit) const {
  const auto found = failures_.find(unit.key);
  if (found == failures_.end()) return nullptr;
  const Failure& failure = found->second;
  const bool holds = failure.freed == freed_.sequence() && failure.until > cluster_.now() &&
                     failure.members == std::ssize(unit.members);
  return holds ? &failure : nullptr;
}

void Engine::RecordFailure(const SchedulingUnit& unit, std::string reason) {
  failures_[unit.key] = {freed_.sequence(), std::ssize(unit.members), clock_() + kFailureMemory,
                         std::move(reason)};
}

absl::StatusOr<bool> Engine::IsHeldAtBarrier(const PodPtr& pod, const Symbol& node) {
  if (Reservation* own = reservations_.OfPod(pod->uid); own != nullptr && own->has_barrier()) {
    if (own->phase < Reservation::Phase::kReady || own->Find(pod->uid)->node != node)
      return Refuse("its group has been planned again");
    return own->phase != Reservation::Phase::kBinding;
  }
  const Profile* profile = config_.Find(pod->scheduler_name);
  if (profile == nullptr || !pod->node_name.empty() || cluster_.FindPlacement(pod->uid) != nullptr)
    return false;
  const SchedulingUnit unit = planner_.UnitOf(pod, *profile);
  if (unit.is_group() && unit.together) return Refuse("its group has no place, or has lost it");
  return false;
}

absl::StatusOr<bool> Engine::MustAwaitGroup(const PodPtr& pod, const Symbol& node) {
  if (!group::HasPodGroupSpec(*pod)) return false;
  const MutexLock lock(mutex_);
  AdvanceTime();
  return IsHeldAtBarrier(pod, node);
}

absl::Status Engine::AwaitGroup(const PodPtr& pod, absl::Duration patience) {
  const MutexLock lock(mutex_);
  AdvanceTime();
  const absl::Time end = cluster_.now() + patience;
  const Reservation* own = reservations_.OfPod(pod->uid);
  const uint64_t number = own != nullptr ? own->number : 0;
  for (; own != nullptr && own->number == number; own = reservations_.OfPod(pod->uid)) {
    if (stopping_) {
      reservations_.Release(own->key);
      break;
    }
    const bool open = reservations_.Arrive(pod->uid);
    NotifyBarriers();
    if (open) return absl::OkStatus();
    if (cluster_.now() >= end)
      return Refuse("it waits for the rest of its group, and keeps its place");
    barriers_.wait_for(mutex_, absl::ToChronoNanoseconds(kBarrierPoll));
    AdvanceTime();
  }
  NotifyBarriers();
  return Refuse("its group was released, as not all of its members could be bound");
}

void Engine::StopWaiting() {
  const MutexLock lock(mutex_);
  stopping_ = true;
  barriers_.notify_all();
}

void Engine::NotifyBarriers() {
  if (std::exchange(notified_generation_, reservations_.generation()) != reservations_.generation())
    barriers_.notify_all();
}

}  // namespace berth
