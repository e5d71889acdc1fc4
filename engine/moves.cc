#include "engine/moves.h"

#include <algorithm>

#include "engine/filter_result.h"
#include "engine/replacement.h"
#include "kube/model/what_if.h"

namespace berth {
namespace {

// For the eviction, and once the pod has gone, for its replacement to be made and bound.
constexpr absl::Duration kStepTimeout = absl::Minutes(1);
// Even if the pod is still terminating.
constexpr absl::Duration kMaxHold = absl::Hours(1);
// Once the pod has gone, only an event that is on its way could let its replacement fit.
constexpr absl::Duration kMaxWatchLag = absl::Seconds(3);
constexpr absl::Duration kNominationInterval = absl::Seconds(2);

bool AsksForHold(const Pod& pod) {
  return pod.move_state == MoveState::kRequested || pod.move_state == MoveState::kHeld;
}

}  // namespace

void Moves::OnPod(const PodPtr& pod, bool is_new) {
  if (is_new) OnNewPod(pod);
  if (const auto hold = FindBooked(pod->uid); hold != holds_.end()) hold->second.replacement = pod;
  if (pod->deleting || pod->finished || pod->node_name.empty()) return;
  if (const auto hold = holds_.find(pod->uid);
      hold != holds_.end() && (!AsksForHold(*pod) || pod->move_message != hold->second.node))
    End(hold, "");
  if (AsksForHold(*pod)) requests_[pod->uid] = pod;
}

void Moves::OnNewPod(const PodPtr& pod) {
  if (label_fails_) {
    const auto* ns = cluster_.Find<Namespace>({.name = pod->key.ns});
    label_fails_ = ns == nullptr || ns->labels[names::kProfile] != pod->scheduler_name;
  }
  const auto hold = FindUnclaimed(*pod);
  if (hold == holds_.end()) return;
  const bool is_ours = config_.Find(pod->scheduler_name) != nullptr;
  label_fails_ |= !is_ours;
  if (is_ours && pod->node_name.empty()) {
    NodeFor(pod);
  } else {
    End(hold, "its controller has made another pod");
  }
}

void Moves::Forget(const Symbol& uid) {
  if (const auto hold = FindBooked(uid); hold != holds_.end())
    End(hold, "its controller has made another pod");
}

void Moves::Expire() {
  const absl::Time now = cluster_.now();
  for (auto next = holds_.begin(); next != holds_.end();) {
    const auto entry = next++;
    Hold& hold = entry->second;
    const PlacedPod* old = cluster_.FindPlacement(hold.pod->uid);
    if (old != nullptr && old->pod->deleting)
      hold.deadline = std::min(now + kStepTimeout, hold.since + kMaxHold);
    if (hold.deadline <= now) End(entry, "the hold has expired");
  }
}

absl::Status Moves::TryHold(const PodPtr& pod) {
  const Workload* controller = ControllerOf(*pod, cluster_);
  if (controller == nullptr || controller->deleting || !controller->pod_template)
    return Refuse("no controller would make it again");
  const std::shared_ptr<Pod> placeholder = UnboundCopyOf(*pod);
  placeholder->key.name = Symbol(pod->key.name.str() + "-replacement");
  placeholder->uid = Symbol(pod->uid.str() + "-replacement");
  placeholder->scheduler_name = SchedulerOfReplacement(*pod, cluster_);
  const Profile* own = config_.Find(placeholder->scheduler_name);
  if (own == nullptr)
    return Refuse("its replacement would go to the scheduler {}", placeholder->scheduler_name);
  if (label_fails_ && controller->pod_template->scheduler_name != own->scheduler_name)
    return Refuse("the last replacement did not get its namespace's profile; run `berth doctor`");
  if (std::ranges::any_of(holds_, [&](auto& hold) { return hold.second.pod->IsSiblingOf(*pod); }))
    return Refuse("another pod of its controller is being moved");
  const NodeInfo* node = cluster_.FindNode(pod->move_message.view());
  if (node == nullptr) return Refuse("no such node is known");

  // The claims of a pod that does not exist have yet to be made.
  Profile profile = *own;
  profile.allocated_by = dra::AllocatedBy::kSimulation;
  const RemoteResults not_asked;
  Decision decision;
  {
    WhatIf what_if(cluster_);
    what_if.RemovePod(pod->uid);
    ScheduleTrace trace;
    decision = Schedule(placeholder, profile, cluster_,
                        {.nodes = NodeSpan(&node, 1), .remote_results = &not_asked}, &trace);
    for (const Cycle::Refusal& refusal : trace.filtered.refused)
      return Refuse("{}: {}", refusal.by->name, refusal.verdict.reason);
  }
  bookings_.Book(std::move(decision), /*reserved=*/true);
  holds_[pod->uid] = {.pod = pod,
                      .node = node->name(),
                      .booked = placeholder->uid,
                      .since = cluster_.now(),
                      .deadline = cluster_.now() + kStepTimeout};
  return absl::OkStatus();
}

std::vector<MoveAnswer> Moves::NextAnswers() {
  for (const auto& [uid, pod] : std::exchange(requests_, {})) {
    if (cluster_.Get<Pod>(pod->key) != pod) continue;
    const absl::Status held = holds_.contains(uid) ? absl::OkStatus() : TryHold(pod);
    if (!held.ok()) {
      answers_.push_back({pod, MoveState::kRefused, Message(held)});
    } else if (pod->move_state == MoveState::kRequested) {
      answers_.push_back({pod, MoveState::kHeld, pod->move_message.str()});
    }
  }
  return std::exchange(answers_, {});
}

void Moves::AddNominations(Requeuer::Batch& batch) {
  for (auto& [uid, hold] : holds_) {
    const PodPtr& pod = hold.replacement;
    if (!pod) continue;
    if (pod->gated_by_berth) hold.nominate_at = hold.nominated_at + kNominationInterval;
    if (hold.nominate_at > cluster_.now()) continue;
    // It is sent again until Filter passes the node: kube-scheduler may have refused by itself.
    hold.nominated_at = cluster_.now();
    hold.nominate_at = hold.nominated_at + kNominationInterval;
    const Booking* booking = bookings_.Find(pod->uid);
    if (pod->gated_by_berth) {
      batch.requeues.push_back({pod, {}, Requeue::Action::kUngate});
    } else if (booking == nullptr || !booking->record) {
      batch.requeues.push_back({pod, hold.node});
    }
  }
}

Symbol Moves::NodeFor(const PodPtr& pod) {
  if (const auto hold = FindBooked(pod->uid); hold != holds_.end()) return hold->second.node;
  const auto entry = FindUnclaimed(*pod);
  if (entry == holds_.end() || bookings_.Find(pod->uid) != nullptr) return {};
  Hold& hold = entry->second;
  const Booking* placeholder = bookings_.Find(hold.booked);
  Decision decision{.pod = pod, .node = hold.node};
  if (placeholder != nullptr) decision.devices = placeholder->pod->devices;
  bookings_.Release(std::exchange(hold.booked, pod->uid));
  bookings_.Book(std::move(decision), /*reserved=*/true);
  hold.replacement = pod;
  hold.deadline = cluster_.now() + kStepTimeout;
  return hold.node;
}

void Moves::Refused(const Symbol& uid, bool fits) {
  Hold& hold = FindBooked(uid)->second;
  if (!fits && cluster_.FindPlacement(hold.pod->uid) == nullptr)
    hold.deadline = std::min(hold.deadline, cluster_.now() + kMaxWatchLag);
  hold.nominate_at = hold.nominated_at + kNominationInterval;
}

bool Moves::Books(const Symbol& uid) const {
  return std::ranges::any_of(holds_, [&](const auto& hold) { return hold.second.booked == uid; });
}

Moves::Holds::iterator Moves::FindBooked(const Symbol& uid) {
  return std::ranges::find_if(holds_, [&](const auto& hold) { return hold.second.booked == uid; });
}

Moves::Holds::iterator Moves::FindUnclaimed(const Pod& made) {
  return std::ranges::find_if(holds_, [&](const auto& hold) {
    return !hold.second.replacement && Replaces(made, *hold.second.pod);
  });
}

void Moves::End(Holds::iterator hold, std::string_view why) {
  const Hold ended = std::move(holds_.extract(hold).mapped());
  const Booking* booking = bookings_.Find(ended.booked);
  if (booking != nullptr && booking->can_move() && !booking->record) {
    bookings_.Release(ended.booked);
  } else {
    bookings_.Unreserve(ended.booked);
  }
  const PlacedPod* old = cluster_.FindPlacement(ended.pod->uid);
  if (!why.empty() && old != nullptr && !old->pod->deleting)
    answers_.push_back({old->pod, MoveState::kRefused, std::string(why)});
}

}  // namespace berth
