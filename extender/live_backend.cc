#include "extender/live_backend.h"

#include "base/log.h"
#include "kube/client/pod_writes.h"

namespace berth {
namespace {

constexpr absl::Duration kIdlePause = absl::Milliseconds(200);
constexpr absl::Duration kPauseAfterFailure = absl::Seconds(5);
// Chores hold the engine's lock for at most one part in this many.
constexpr int kChoreShare = 10;

// The pod changed or went, which the watch is about to tell us.
bool LostARace(const absl::Status& status) {
  return absl::IsAborted(status) || absl::IsNotFound(status);
}

absl::Status AsRefusal(const absl::Status& status) {
  return absl::FailedPreconditionError(status.message());
}

}  // namespace

LiveBackend::LiveBackend(std::unique_ptr<Transport> transport, Engine& engine, Metrics& metrics,
                         absl::Duration max_cache_age)
    : transport_(std::move(transport)),
      engine_(engine),
      metrics_(metrics),
      mirror_(*transport_, engine, max_cache_age),
      waker_(Repeat(&LiveBackend::WakePods)),
      patcher_(Repeat(&LiveBackend::PatchPods)) {}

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
  absl::Status posted = PostBinding(*transport_, pod, node, annotations);
  if (posted.ok()) return posted;
  const bool lost = absl::IsUnavailable(posted) || absl::IsDeadlineExceeded(posted);
  if (!lost && !absl::IsAborted(posted)) return AsRefusal(posted);
  // A repeat of a Binding that went through is a conflict too.
  const absl::StatusOr<PodPtr> now = GetPod(*transport_, pod.key);
  if (now.ok() && (*now)->uid == pod.uid && (*now)->node_name == node) return absl::OkStatus();
  return lost || !now.ok() ? posted : AsRefusal(posted);
}

absl::Duration LiveBackend::WakePods(const std::stop_token& stop) {
  const absl::Time start = SteadyNow();
  const Waker::Sweep sweep = engine_.NextWakes();
  const absl::Duration held = SteadyNow() - start;
  for (const auto& [pod, node] : sweep.wakes) {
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
