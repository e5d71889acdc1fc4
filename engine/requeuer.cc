#include "engine/requeuer.h"

#include <algorithm>

#include "kube/model/what_if.h"

namespace berth {
namespace {

constexpr absl::Duration kRecheck = absl::Seconds(1);
// For a unit that only a freed node can help, whose full checks are a backstop.
constexpr absl::Duration kSlowRecheck = absl::Seconds(30);
// Full checks take one part in this many of the time, and at most so much of one pass.
constexpr int kFullCheckShare = 20;
constexpr absl::Duration kFullChecksPerPass = absl::Milliseconds(20);
// kube-scheduler's own filters may refuse the pod, which no number of requeues will change.
constexpr absl::Duration kMaxBackoff = absl::Seconds(20);
constexpr int kMaxRequeuesBeforePreemption = 5;
// Long enough for the watch to show the victims as terminating.
constexpr absl::Duration kPreemptionPause = absl::Seconds(5);
// No other kube-scheduler can have taken over so soon after a call.
constexpr absl::Duration kSurelyLeading = absl::Seconds(5);
constexpr absl::Duration kDrainingRenewal = absl::Seconds(20);
// So many pods may be let through to kube-scheduler without free room.
constexpr size_t kMaxUngatedWithoutRoom = 100;

// The members of a group are tried as one.
ObjectKey WaitingKeyOf(const Pod& pod, const Profile& profile, const ClusterView& cluster) {
  if (profile.group_plugin != nullptr && group::HasPodGroupSpec(pod)) {
    const absl::StatusOr<group::PodGroupSpec> spec = group::PodGroupSpecOf(pod, cluster);
    if (spec.ok() && !spec->group.name.empty() && (spec->together || !spec->within.empty()))
      return spec->group;
  }
  return {pod.key.ns, pod.uid};
}

bool WasRefused(const Pod& pod) { return pod.gated_by_berth || !pod.unschedulable_message.empty(); }

}  // namespace

void Requeuer::OnPod(const PodPtr& pod) {
  const bool pending = pod->node_name.empty() && !pod->deleting && !pod->finished;
  const Profile* profile = pending ? config_.Find(pod->scheduler_name) : nullptr;
  const bool ours =
      profile != nullptr && pod->gates.empty() &&
      (pod->gated_by_berth || MayWaitForBerth(*pod) ||
       pod->unschedulable_message.view().find(kReasonPrefix) != std::string_view::npos ||
       reservations_.OfPod(pod->uid) != nullptr);
  if (!ours) {
    Forget(pod->uid);
    // Its profile has been removed, so nothing else would lift the gate.
    if (pending && pod->gated_by_berth && profile == nullptr) to_nominate_[pod->uid] = pod;
    return;
  }
  const auto [entry, added] = by_uid_.try_emplace(pod->uid);
  const PodPtr before = std::exchange(entry->second.pod, pod);
  if (added) entry->second.key = WaitingKeyOf(*pod, *profile, cluster_);
  if (!pod->gated_by_berth && !std::exchange(entry->second.ungated, true)) ++ungated_;
  const ObjectKey& key = entry->second.key;
  const Order& order =
      by_key_.try_emplace(key, -int64_t{pod->priority}, pod->created, key).first->second;
  Waiting& waiting = queue_.try_emplace(order, Waiting{.since = cluster_.now()}).first->second;
  waiting.pods[pod->key] = pod;
  if (added || (WasRefused(*pod) && !WasRefused(*before))) waiting.due = absl::InfinitePast();
}

void Requeuer::Forget(const Symbol& uid) {
  if (!to_nominate_.empty()) to_nominate_.erase(uid);
  const auto forgotten = by_uid_.extract(uid);
  if (!forgotten) return;
  const Entry& entry = forgotten.mapped();
  ungated_ -= entry.ungated ? 1 : 0;
  const auto waiting = queue_.find(by_key_.at(entry.key));
  waiting->second.pods.erase(entry.pod->key);
  if (!waiting->second.pods.empty()) return;
  queue_.erase(waiting);
  by_key_.erase(entry.key);
}

const Requeuer::Waiting* Requeuer::Find(const Symbol& uid) const {
  const auto entry = by_uid_.find(uid);
  return entry != by_uid_.end() ? &queue_.at(by_key_.at(entry->second.key)) : nullptr;
}

void Requeuer::PauseForPreemption(const Symbol& uid) {
  const absl::Time now = cluster_.now();
  absl::erase_if(paused_until_, [&](const auto& entry) { return entry.second <= now; });
  paused_until_[uid] = now + kPreemptionPause;
}

bool Requeuer::IsPausedForPreemption(const Symbol& uid) const {
  const auto until = paused_until_.find(uid);
  return until != paused_until_.end() && until->second > cluster_.now();
}

bool Requeuer::IsPreempting(const Pod& pod) const {
  const NodeInfo* node = cluster_.FindNode(pod.nominated_node.view());
  const auto is_victim = [&](const PodPtr& other) {
    return other->deleting && other->priority < pod.priority;
  };
  return IsPausedForPreemption(pod.uid) ||
         (node != nullptr && std::ranges::any_of(node->pods(), is_victim));
}

bool Requeuer::WouldPlace(const PodPtr& pod, const Profile& profile,
                          const RemoteResults& remote_results) const {
  ScheduleOptions options{.remote_results = &remote_results};
  if (const Waiting* waiting = Find(pod->uid)) {
    if (waiting->requeues >= kMaxRequeuesBeforePreemption) return false;
    options.avoid = waiting->nominated;
  }
  return !Schedule(pod, profile, cluster_, options).node.empty();
}

std::optional<Requeuer::Check> Requeuer::Next() {
  if (!cursor_) {
    pass_sequence_ = freed_.sequence();
    full_check_time_ = absl::ZeroDuration();
  }
  const absl::Time now = cluster_.now();
  for (auto next = cursor_ ? queue_.upper_bound(*cursor_) : queue_.begin(); next != queue_.end();
       ++next) {
    const auto& [order, waiting] = *next;
    if (now < waiting.not_before) continue;
    const bool is_new = waiting.due == absl::InfinitePast();
    const bool full = is_new || (waiting.due <= now && full_check_time_ < kFullChecksPerPass);
    if (!full && waiting.seen >= pass_sequence_) continue;
    const PodPtr& pod = waiting.pods.begin()->second;
    // A service is not called for each event.
    if (!full && config_.Find(pod->scheduler_name)->HasRemotePlugins()) continue;
    cursor_ = order;
    return Check{std::get<ObjectKey>(order), pod, full};
  }
  cursor_.reset();
  return std::nullopt;
}

void Requeuer::Run(const Check& check, const RemoteResults& remote_results, Batch& batch) {
  // It may have been placed, or lost its profile, while remote plugins were called.
  const auto order = by_key_.find(check.key);
  if (order == by_key_.end()) return;
  Waiting& waiting = queue_.at(order->second);
  const absl::Time start = clock_();
  const auto changed = check.full ? std::nullopt : freed_.Between(waiting.seen, pass_sequence_);
  waiting.seen = pass_sequence_;
  PlanOptions options{.remote_results = &remote_results, .avoid = waiting.nominated};
  if (changed) options.changed_nodes = *changed;
  if (!changed) waiting.due = absl::InfiniteFuture();

  const Pod* refused = nullptr;
  for (const auto& [key, pod] : waiting.pods) {
    if (refused != nullptr && pod->spec() == refused->spec()) continue;
    const bool booked = cluster_.FindPlacement(pod->uid) != nullptr;
    if (booked && reservations_.OfPod(pod->uid) == nullptr) continue;
    const Profile& profile = *config_.Find(pod->scheduler_name);
    options.avoid = waiting.nominated;
    const SchedulingUnit unit = planner_.UnitOf(pod, profile);
    if (!changed) ReportIfPartial(unit, waiting, batch);
    if (!Try(unit, profile, options, waiting, batch)) refused = pod.get();
    if (unit.is_group()) break;
  }
  if (changed) return;
  const absl::Duration took = clock_() - start;
  full_check_time_ += took;
  const absl::Time soonest =
      start + std::max(kRecheck, took * std::ssize(queue_) * kFullCheckShare);
  waiting.due = waiting.due == absl::InfiniteFuture() ? soonest : std::max(waiting.due, soonest);
}

bool Requeuer::Try(const SchedulingUnit& unit, const Profile& profile, const PlanOptions& options,
                   Waiting& waiting, Batch& batch) {
  const bool full = !options.changed_nodes;
  Reservation* own = reservations_.OfPod(unit.pod->uid);
  const bool ready = own != nullptr && own->phase >= Reservation::Phase::kReady;
  if (ready && own->is_group) {
    if (full) Wake(*own, waiting, batch);
    return true;
  }
  // kube-scheduler has yet to try one that is neither gated nor refused.
  const bool was_refused =
      std::ranges::any_of(unit.members, [](auto& m) { return WasRefused(*m.pod); });
  if ((ready && !full) || (own == nullptr && !was_refused) || IsPreempting(*unit.pod)) return true;

  const Plan plan = planner_.ReserveFreeRoom(unit, profile, options);
  if (plan.ok()) {
    Wake(*reservations_.Find(unit.key), waiting, batch);
    return true;
  }
  if (!full) return false;
  if (ready) reservations_.Release(own->key);
  WithdrawNominations(waiting, batch);
  const bool may_act = unit.together || MayEvictFor(unit, profile, cluster_);
  if (plan.refusals_are_local && !may_act && !unit.pod->gated_by_berth)
    waiting.due = cluster_.now() + kSlowRecheck;
  OnNoRoom(unit, profile, *options.remote_results, waiting, batch);
  return false;
}

void Requeuer::OnNoRoom(const SchedulingUnit& unit, const Profile& profile,
                        const RemoteResults& remote_results, Waiting& waiting, Batch& batch) {
  const absl::Time now = cluster_.now();
  const Reservation* own = reservations_.Find(unit.key);
  if (unit.absent > 0 || (own != nullptr && own->phase == Reservation::Phase::kEvicting)) return;
  // It is best that the replica which kube-scheduler calls evicts, as it can keep the room. But a
  // wake brings no call for a pod that kube-scheduler's own filters have refused.
  const absl::Time woken_at = std::exchange(waiting.woken_to_preempt_at, absl::InfiniteFuture());
  if (const Plan plan = planner_.FindVictims(unit, profile, remote_results); plan.ok()) {
    if ((unit.is_group() && now - called_at_ < kSurelyLeading) ||
        now >= woken_at + kPreemptionPause) {
      planner_.Preempt(unit, plan);
    } else if (!unit.pod->gated_by_berth) {
      batch.requeues.push_back({unit.pod});
      waiting.woken_to_preempt_at = std::min(woken_at, now);
      waiting.due = now + kPreemptionPause;
    } else if (MayUngateWithoutRoom(unit) || now >= preemptor_ungated_at_ + kRecheck) {
      // Pods that can never run may hold every place, so preemptors go beyond the limit, in order.
      preemptor_ungated_at_ = now;
      Ungate(unit, batch);
    }
    return;
  }
  if (unit.together &&
      now >= std::max(waiting.since + profile.group_plugin->reserve_after(), waiting.drain_at)) {
    planner_.ReserveDraining(unit, profile, remote_results);
    waiting.drain_at = now + kDrainingRenewal;
  }
  // A node autoscaler adds nodes only for pods that kube-scheduler has refused by its own filters.
  // A malformed annotation is reported in the same way.
  if (unit.pod->gated_by_berth && MayUngateWithoutRoom(unit) &&
      (!group::PodGroupSpecOf(*unit.pod, cluster_).ok() ||
       !planner_.FindFreeRoom(unit, profile.StockFilters(), {.score = false}).ok()))
    Ungate(unit, batch);
}

void Requeuer::Wake(Reservation& reservation, Waiting& waiting, Batch& batch) {
  for (Reservation::Member& member : reservation.members) {
    const auto entry = by_uid_.find(member.pod->uid);
    if (member.filtered || entry == by_uid_.end() || !WasRefused(*entry->second.pod)) continue;
    const PodPtr& pod = entry->second.pod;
    if (pod->gated_by_berth) {
      batch.requeues.push_back({pod, {}, Requeue::Action::kUngate});
      continue;
    }
    // A group's node is avoided only if kube-scheduler has passed it by once.
    if ((member.nominated || !reservation.is_group) &&
        std::ranges::count(waiting.nominated, member.node) == 0)
      waiting.nominated.push_back(member.node);
    member.nominated = true;
    batch.requeues.push_back({pod, member.node});
  }
  BackOff(waiting);
}

void Requeuer::BackOff(Waiting& waiting) const {
  waiting.due = waiting.not_before =
      cluster_.now() + std::min(kRecheck * (2 << std::min(waiting.requeues++, 5)), kMaxBackoff);
}

// A stale nomination would keep other pods off the node, and hide this one from a node autoscaler.
void Requeuer::WithdrawNominations(Waiting& waiting, Batch& batch) const {
  for (const auto& [key, pod] : waiting.pods) {
    if (pod->nominated_node.empty() || IsPreempting(*pod)) continue;
    if (pod->annotations.Has(names::kWokenAt) ||
        std::ranges::count(waiting.nominated, pod->nominated_node) > 0)
      batch.requeues.push_back({pod, {}, Requeue::Action::kWithdraw});
  }
  waiting.requeues = 0;
  waiting.nominated.clear();
}

bool Requeuer::MayUngateWithoutRoom(const SchedulingUnit& unit) const {
  return ungated_ == 0 || ungated_ + unit.members.size() <= kMaxUngatedWithoutRoom;
}

void Requeuer::Ungate(const SchedulingUnit& unit, Batch& batch) {
  for (const SchedulingUnit::Member& member : unit.members) {
    const auto entry = by_uid_.find(member.pod->uid);
    if (entry == by_uid_.end() || !member.pod->gated_by_berth) continue;
    if (!std::exchange(entry->second.ungated, true)) ++ungated_;
    batch.requeues.push_back({member.pod, {}, Requeue::Action::kUngate});
  }
}

void Requeuer::AddNominations(Batch& batch) {
  for (const auto& [uid, asked] : std::exchange(to_nominate_, {})) {
    Reservation* reservation = reservations_.OfPod(uid);
    const auto entry = by_uid_.find(uid);
    const PodPtr pod = entry != by_uid_.end() ? entry->second.pod : asked;
    if (pod->gated_by_berth) {
      batch.requeues.push_back({pod, {}, Requeue::Action::kUngate});
    } else if (reservation != nullptr && !reservation->Find(uid)->filtered) {
      reservation->Find(uid)->nominated = true;
      batch.requeues.push_back({pod, reservation->Find(uid)->node});
    }
  }
}

void Requeuer::ReportIfPartial(const SchedulingUnit& unit, Waiting& waiting, Batch& batch) const {
  const absl::Time now = cluster_.now();
  if (!unit.together || unit.placed == 0 || unit.placed >= unit.size) {
    waiting.partial_since = absl::InfiniteFuture();
    waiting.reported = false;
    return;
  }
  waiting.partial_since = std::min(waiting.partial_since, now);
  if (now - waiting.partial_since >= config_.booking_ttl && !std::exchange(waiting.reported, true))
    batch.partly_started.push_back({unit.pod, unit.placed, unit.size});
}

size_t Requeuer::CountPartlyStarted() const {
  return std::ranges::count_if(queue_, [](const auto& entry) { return entry.second.reported; });
}

}  // namespace berth
