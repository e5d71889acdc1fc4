#include "extender/live_backend.h"

#include "base/log.h"
#include "kube/client/pod_writes.h"

namespace berth {
namespace {

constexpr absl::Duration kIdlePause = absl::Milliseconds(200);
constexpr absl::Duration kPauseAfterFailure = absl::Seconds(5);
// Chores hold the engine's lock for at most one part in this many.
constexpr int kChoreShare = 10;
// No other replica can have taken kube-scheduler's lease, and lost it again, in so short a time.
constexpr absl::Duration kSurelyStillLeading = absl::Seconds(5);
constexpr absl::Duration kLongestDoubt = absl::Minutes(5);
constexpr absl::Duration kPauseInDoubt = absl::Seconds(1);

// The pod changed or went, which the watch is about to tell us.
bool LostARace(const absl::Status& status) {
  return absl::IsAborted(status) || absl::IsNotFound(status);
}

absl::Status AsRefusal(const absl::Status& status) {
  return absl::FailedPreconditionError(status.message());
}

// What a read of the pod says of its Binding. Unset if the read failed.
std::optional<BindOutcome> OutcomeShownBy(const absl::StatusOr<PodPtr>& read, const Pod& pod,
                                          const Symbol& node) {
  if (absl::IsNotFound(read.status())) return BindOutcome::kRefused;
  if (!read.ok()) return std::nullopt;
  const bool there = (*read)->uid == pod.uid && (*read)->node_name == node;
  return there ? BindOutcome::kBound : BindOutcome::kRefused;
}

}  // namespace

LiveBackend::LiveBackend(std::unique_ptr<Transport> transport, Engine& engine, Metrics& metrics,
                         absl::Duration max_cache_age)
    : transport_(std::move(transport)),
      engine_(engine),
      metrics_(metrics),
      mirror_(*transport_, engine, max_cache_age),
      waker_(Repeat(&LiveBackend::WakePods)),
      patcher_(Repeat(&LiveBackend::PatchPods)),
      settler_(Repeat(&LiveBackend::SettleDoubts)) {}

std::jthread LiveBackend::Repeat(absl::Duration (LiveBackend::*step)(const std::stop_token&)) {
  return std::jthread([this, step](const std::stop_token& stop) {
    while (SleepFor(CheckReady().ok() ? (this->*step)(stop) : kIdlePause, stop)) {
    }
  });
}

absl::StatusOr<PodPtr> LiveBackend::FetchPod(const ObjectKey& key) {
  absl::StatusOr<PodPtr> pod = GetPod(*transport_, key);
  if (absl::IsNotFound(pod.status())) return AsRefusal(pod.status());
  return pod;
}

absl::Status LiveBackend::Bind(const Pod& pod, const Symbol& node, const Labels& annotations) {
  const bool blind = MayHaveMissedBindings();
  if (blind && engine_.Serves(pod)) {
    return absl::FailedPreconditionError(
        "the watch on pods is broken, and another replica may have bound pods meanwhile");
  }
  RETURN_IF_ERROR(WriteBinding(pod, node, annotations));
  const std::lock_guard lock(mutex_);
  if (!blind) last_bound_ = SteadyNow();
  return absl::OkStatus();
}

bool LiveBackend::MayHaveMissedBindings() {
  if (!mirror_.IsFailing(Kind::kPod)) return false;
  const std::lock_guard lock(mutex_);
  return SteadyNow() - last_bound_ > kSurelyStillLeading;
}

absl::Status LiveBackend::WriteBinding(const Pod& pod, const Symbol& node,
                                       const Labels& annotations) {
  absl::Status posted = PostBinding(*transport_, pod, node, annotations);
  if (posted.ok()) return posted;
  const bool lost = absl::IsUnavailable(posted) || absl::IsDeadlineExceeded(posted);
  if (!lost && !absl::IsAborted(posted)) return AsRefusal(posted);
  // A repeat of a Binding that went through is a conflict too.
  const std::optional<BindOutcome> shown = OutcomeShownBy(GetPod(*transport_, pod.key), pod, node);
  if (shown == BindOutcome::kBound) return absl::OkStatus();
  if (!shown) HoldInDoubt(pod, node);
  return lost || !shown ? posted : AsRefusal(posted);
}

// Whatever hid the reply may hold up the watch too, for longer than a booking lasts.
void LiveBackend::HoldInDoubt(const Pod& pod, const Symbol& node) {
  PodPtr known = engine_.FindPod(pod.key, pod.uid);
  if (!known || !engine_.BeginBind(known, {.node = node}).value_or(std::nullopt)) return;
  const std::lock_guard lock(mutex_);
  doubts_.push_back({std::move(known), node, SteadyNow() + kLongestDoubt});
}

std::optional<BindOutcome> LiveBackend::LookInto(const Doubt& doubt, const std::stop_token& stop) {
  const Pod& pod = *doubt.pod;
  const PodPtr watched = engine_.FindPod(pod.key, pod.uid);
  const bool moot = !watched || !watched->node_name.empty();
  if (moot || SteadyNow() >= doubt.give_up_at) return BindOutcome::kUnknown;
  return OutcomeShownBy(GetPod(*transport_, pod.key, stop), pod, doubt.node);
}

absl::Duration LiveBackend::SettleDoubts(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  for (Doubt& doubt : std::exchange(doubts_, {})) {
    lock.unlock();
    const std::optional<BindOutcome> outcome = LookInto(doubt, stop);
    if (outcome) engine_.EndBind(doubt.pod, *outcome);
    lock.lock();
    if (!outcome) doubts_.push_back(std::move(doubt));
  }
  return kPauseInDoubt;
}

absl::Duration LiveBackend::WakePods(const std::stop_token& stop) {
  const absl::Time start = SteadyNow();
  const Requeuer::Batch sweep = engine_.NextRequeues();
  const absl::Duration held = SteadyNow() - start;
  for (const auto& [pod, node] : sweep.requeues) {
    Labels annotations;
    // kube-scheduler heeds no change of status, only one of an annotation's value.
    if (!node.empty()) {
      annotations.Set(names::kWokenAt,
                      Symbol(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", start, absl::UTCTimeZone())));
    }
    const absl::Status patched = PatchNomination(*transport_, *pod, node, annotations, stop);
    if (patched.ok() && !node.empty()) {
      metrics_.CountWake();
      Log(LogLevel::kDebug, "woke a pod", {{"pod", pod->key.ToString()}, {"node", node.view()}});
    } else if (!patched.ok() && !LostARace(patched) && !stop.stop_requested()) {
      Log(LogLevel::kWarning, "could not wake a pod",
          {{"pod", pod->key.ToString()}, {"error", Message(patched)}});
    }
  }
  return sweep.more_due ? held * kChoreShare : kIdlePause;
}

absl::Duration LiveBackend::PatchPods(const std::stop_token& stop) {
  const absl::Time start = SteadyNow();
  const std::optional<std::vector<AnnotationPatch>> patches = engine_.NextPatches();
  if (!patches) return kIdlePause;
  const absl::Duration held = SteadyNow() - start;
  for (const auto& [pod, if_version, annotations] : *patches) {
    const absl::Status patched = PatchAnnotations(*transport_, pod, if_version, annotations, stop);
    if (patched.ok()) continue;
    engine_.PatchFailed(pod);
    if (LostARace(patched)) continue;
    if (!stop.stop_requested()) {
      Log(LogLevel::kWarning, "could not annotate a pod",
          {{"pod", pod.ToString()}, {"error", Message(patched)}});
    }
    return kPauseAfterFailure;
  }
  return held * kChoreShare;
}

}  // namespace berth
