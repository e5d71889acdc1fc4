#include "engine/waker.h"

#include <algorithm>
#include <tuple>

#include "engine/cycle.h"
#include "kube/model/rehearsal.h"

namespace berth {
namespace {

constexpr absl::Duration kRecheck = absl::Seconds(1);
// kube-scheduler may have an objection of its own, which no number of wakes will change.
constexpr absl::Duration kLongestBetweenWakes = absl::Seconds(20);
constexpr absl::Duration kUntilVictimsShow = absl::Seconds(5);
constexpr int kMostHopefulWakes = 5;

}  // namespace

void Waker::Observe(const PodPtr& pod) {
  if (pod->node_name.empty() && !pod->deleting && !pod->finished &&
      pod->unschedulable_message.view().find(kReasonPrefix) != std::string_view::npos &&
      config_.Find(pod->scheduler_name) != nullptr) {
    waiting_[pod->uid].pod = pod;
  } else if (!waiting_.empty()) {
    Forget(pod->uid);
  }
}

void Waker::StandBack(const Symbol& uid) {
  const absl::Time now = cluster_.now();
  absl::erase_if(standing_back_until_, [&](const auto& entry) { return entry.second <= now; });
  standing_back_until_[uid] = now + kUntilVictimsShow;
}

bool Waker::IsStandingBack(const Symbol& uid) const {
  const auto until = standing_back_until_.find(uid);
  return until != standing_back_until_.end() && until->second > cluster_.now();
}

bool Waker::IsPreempting(const Pod& pod) const {
  const NodeInfo* node = cluster_.FindNode(pod.nominated_node.view());
  const auto is_victim = [&](const PodPtr& other) {
    return other->deleting && other->priority < pod.priority;
  };
  return IsStandingBack(pod.uid) ||
         (node != nullptr && std::ranges::any_of(node->pods(), is_victim));
}

const NodeInfo* Waker::Choose(const Pod& pod, const Profile& profile, const Advice& advice,
                              const absl::flat_hash_set<Symbol>& tried) const {
  Cycle cycle = Cycle::Prepare(profile, {pod, cluster_}, &advice);
  const Cycle::Filtered filtered = cycle.Filter(cluster_.nodes());
  if (filtered.passed.empty()) return nullptr;
  std::vector<const NodeInfo*> fresh = filtered.passed;
  std::erase_if(fresh, [&](const NodeInfo* node) { return tried.contains(node->name()); });
  return cycle.Best(fresh.empty() ? filtered.passed : fresh).value_or(nullptr);
}

bool Waker::HasSomewhereToSend(const Pod& pod, const Profile& profile, const Advice& advice) const {
  const auto waiting = waiting_.find(pod.uid);
  if (waiting == waiting_.end()) return Choose(pod, profile, advice, {}) != nullptr;
  return waiting->second.wakes < kMostHopefulWakes &&
         Choose(pod, profile, advice, waiting->second.tried) != nullptr;
}

Waker::Due Waker::FindDue(size_t most) const {
  std::vector<const Waiting*> due;
  for (const auto& [uid, waiting] : waiting_) {
    if (waiting.due <= cluster_.now() && cluster_.FindPlacement(uid) == nullptr)
      due.push_back(&waiting);
  }
  Due result{.more = due.size() > most};
  if (result.more) {
    std::ranges::nth_element(due, due.begin() + static_cast<ptrdiff_t>(most), {}, &Waiting::due);
    due.resize(most);
  }
  for (const Waiting* waiting : due) result.pods.push_back(waiting->pod);
  std::ranges::sort(result.pods, {}, [](const PodPtr& pod) {
    return std::tuple(-int64_t{pod->priority}, pod->created, pod->key);
  });
  return result;
}

Waker::Sweep Waker::Run(const Due& due, std::span<const std::shared_ptr<const Advice>> advice) {
  const absl::Time now = cluster_.now();
  Sweep sweep{.more_due = due.more};
  Rehearsal rehearsal(cluster_);  // So that one free place wakes one pod.
  for (size_t i = 0; i < due.pods.size(); ++i) {
    // It may have been placed, or lost its profile, while advisers were asked.
    const auto found = waiting_.find(due.pods[i]->uid);
    if (found == waiting_.end() || cluster_.FindPlacement(found->first) != nullptr) continue;
    Waiting* waiting = &found->second;
    const PodPtr pod = waiting->pod;
    if (IsPreempting(*pod)) {
      waiting->due = now + kRecheck;
      continue;
    }
    const NodeInfo* node =
        Choose(*pod, *config_.Find(pod->scheduler_name), *advice[i], waiting->tried);
    if (node == nullptr) {
      // A nomination keeps other pods off the node.
      if (waiting->tried.contains(pod->nominated_node)) sweep.wakes.push_back({pod});
      *waiting = {.pod = pod, .due = now + kRecheck};
      continue;
    }
    waiting->due =
        now + std::min(kRecheck * (2 << std::min(waiting->wakes++, 5)), kLongestBetweenWakes);
    waiting->tried.insert(node->name());
    sweep.wakes.push_back({pod, node->name()});
    rehearsal.Place(pod, node->name());
  }
  return sweep;
}

}  // namespace berth
