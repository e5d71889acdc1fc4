#include "engine/requeuer.h"

#include <algorithm>
#include <tuple>

#include "kube/model/what_if.h"

namespace berth {
namespace {

constexpr absl::Duration kRecheck = absl::Seconds(1);
// kube-scheduler's own filters may refuse the pod, which no number of requeues will change.
constexpr absl::Duration kMaxBackoff = absl::Seconds(20);
constexpr int kMaxRequeuesBeforePreemption = 5;
// Long enough for the watch to show the victims as terminating.
constexpr absl::Duration kPreemptionPause = absl::Seconds(5);

}  // namespace

void Requeuer::OnPod(const PodPtr& pod) {
  if (pod->node_name.empty() && !pod->deleting && !pod->finished &&
      pod->unschedulable_message.view().find(kReasonPrefix) != std::string_view::npos &&
      config_.Find(pod->scheduler_name) != nullptr) {
    refused_[pod->uid].pod = pod;
  } else if (!refused_.empty()) {
    Forget(pod->uid);
  }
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
  if (const auto refused = refused_.find(pod->uid); refused != refused_.end()) {
    if (refused->second.requeues >= kMaxRequeuesBeforePreemption) return false;
    options.avoid = refused->second.nominated;
  }
  return !Schedule(pod, profile, cluster_, options).node.empty();
}

Requeuer::DuePods Requeuer::FindDue(size_t limit) const {
  std::vector<const RefusedPod*> due;
  for (const auto& [uid, refused] : refused_) {
    if (refused.due <= cluster_.now() && cluster_.FindPlacement(uid) == nullptr)
      due.push_back(&refused);
  }
  DuePods result{.more = due.size() > limit};
  if (result.more) {
    std::ranges::nth_element(due, due.begin() + static_cast<ptrdiff_t>(limit), {},
                             &RefusedPod::due);
    due.resize(limit);
  }
  for (const RefusedPod* refused : due) result.pods.push_back(refused->pod);
  std::ranges::sort(result.pods, {}, [](const PodPtr& pod) {
    return std::tuple(-int64_t{pod->priority}, pod->created, pod->key);
  });
  return result;
}

Requeuer::Batch Requeuer::Run(
    const DuePods& due, std::span<const std::shared_ptr<const RemoteResults>> remote_results) {
  const absl::Time now = cluster_.now();
  Batch batch{.more_due = due.more};
  WhatIf what_if(cluster_);  // So that room for one pod requeues one pod.
  for (size_t i = 0; i < due.pods.size(); ++i) {
    // It may have been placed, or lost its profile, while remote plugins were called.
    const auto found = refused_.find(due.pods[i]->uid);
    if (found == refused_.end() || cluster_.FindPlacement(found->first) != nullptr) continue;
    RefusedPod& refused = found->second;
    const PodPtr pod = refused.pod;
    if (IsPreempting(*pod)) {
      refused.due = now + kRecheck;
      continue;
    }
    const auto was_nominated = [&](const Symbol& node) {
      return std::ranges::count(refused.nominated, node) > 0;
    };
    const Decision decision =
        Schedule(pod, *config_.Find(pod->scheduler_name), cluster_,
                 {.remote_results = remote_results[i].get(), .avoid = refused.nominated});
    if (decision.node.empty()) {
      // A stale nomination would keep other pods off the node.
      if (was_nominated(pod->nominated_node)) batch.requeues.push_back({pod});
      refused = {.pod = pod, .due = now + kRecheck};
      continue;
    }
    const Symbol& node = decision.node;
    refused.due = now + std::min(kRecheck * (2 << std::min(refused.requeues++, 5)), kMaxBackoff);
    if (!was_nominated(node)) refused.nominated.push_back(node);
    batch.requeues.push_back({pod, node});
    Commit(decision, what_if);
  }
  return batch;
}

}  // namespace berth
