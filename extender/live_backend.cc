#include "extender/live_backend.h"

#include "base/log.h"
#include "extender/evictor.h"
#include "kube/client/pod_writes.h"

namespace berth {
namespace {

// Two of these fit within the shipped httpTimeout, so that a Binding whose reply is lost can still
// be checked.
constexpr absl::Duration kPodCallTimeout = absl::Seconds(12);
constexpr absl::Duration kIdlePause = absl::Milliseconds(200);
constexpr absl::Duration kRequeuePause = absl::Milliseconds(50);
constexpr absl::Duration kPauseAfterFailure = absl::Seconds(5);
// The annotations hold the engine's lock for at most one part in this many.
constexpr int kBackgroundShare = 10;
// No other replica can have taken kube-scheduler's lease, and lost it again, in so short a time.
constexpr absl::Duration kSurelyStillLeading = absl::Seconds(5);
constexpr absl::Duration kConfirmTimeout = absl::Minutes(5);
constexpr absl::Duration kConfirmInterval = absl::Seconds(1);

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

// If the pod has changed meanwhile, the watch shows that, and it is answered again.
void Answer(const MoveAnswer& answer, const Client& client) {
  const absl::Status told = PatchMove(client, *answer.pod, answer.state, answer.message);
  const std::string pod = answer.pod->key.ToString();
  if (!told.ok()) {
    if (!LostARace(told))
      Log(LogLevel::kWarning, "could not answer a move", {{"pod", pod}, {"error", Message(told)}});
  } else if (answer.state == MoveState::kHeld) {
    Log(LogLevel::kInfo, "holding a node", {{"pod", pod}, {"node", answer.message}});
  } else {
    Log(LogLevel::kInfo, "refused a move", {{"pod", pod}, {"why", answer.message}});
  }
}

}  // namespace

LiveBackend::LiveBackend(const Client& client, Engine& engine, Metrics& metrics,
                         absl::Duration max_cache_age)
    : client_(client.WithTimeout(kPodCallTimeout)),
      engine_(engine),
      metrics_(metrics),
      claim_writer_(client_, engine),
      feeds_(engine),
      informers_(client_, feeds_.all(), max_cache_age),
      requeuer_(Repeat(&LiveBackend::RequeuePods)),
      evictor_(Repeat(&LiveBackend::EvictPods)),
      patcher_(Repeat(&LiveBackend::PatchPods)),
      confirmer_(Repeat(&LiveBackend::ConfirmBinds)),
      claim_monitor_(Repeat(&LiveBackend::MonitorClaims)) {
  engine_.EnableEvictions();
}

// A group whose PodGroup has yet to be listed would start one by one.
absl::Status LiveBackend::CheckReady() const {
  BERTH_RETURN_IF_ERROR(informers_.Check());
  if (!has_listed_all_ && informers_.HasTriedOptionalKinds()) has_listed_all_ = true;
  return has_listed_all_
             ? absl::OkStatus()
             : absl::UnavailableError("not ready: some optional kinds have not been listed yet");
}

std::jthread LiveBackend::Repeat(absl::Duration (LiveBackend::*step)(const std::stop_token&)) {
  return std::jthread([this, step](const std::stop_token& stop) {
    while (SleepFor(CheckReady().ok() ? (this->*step)(stop) : kIdlePause, stop)) {
    }
  });
}

absl::StatusOr<PodPtr> LiveBackend::FetchPod(const ObjectKey& key) {
  absl::StatusOr<PodPtr> pod = client_.Get<Pod>(key);
  if (absl::IsNotFound(pod.status())) return AsRefusal(pod.status());
  return pod;
}

absl::Status LiveBackend::DryRunBind(const Pod& pod, const Symbol& node) {
  const absl::Status tried = PostBinding(client_, pod, node, {}, /*dry_run=*/true);
  return tried.ok() ? tried : AsRefusal(tried);
}

absl::Status LiveBackend::Bind(const Pod& pod, const Symbol& node, const Labels& annotations) {
  const bool may_be_stale = MayHaveMissedBindings();
  if (may_be_stale && engine_.Serves(pod)) {
    return absl::FailedPreconditionError(
        "the watch on pods is broken, and another replica may have bound pods meanwhile");
  }
  const auto bind = [&] { return WriteBinding(pod, node, annotations); };
  const bool allocates = engine_.AllocatesFor(pod);
  if (allocates && informers_.IsFailing(Kind::kResourceSlice))
    return absl::FailedPreconditionError("the watch on ResourceSlices is broken");
  BERTH_RETURN_IF_ERROR(allocates ? claim_writer_.WithClaims(pod, bind) : bind());
  const MutexLock lock(mutex_);
  if (!may_be_stale) last_bound_ = SteadyNow();
  return absl::OkStatus();
}

bool LiveBackend::MayHaveMissedBindings() {
  if (!informers_.IsFailing(Kind::kPod)) return false;
  const MutexLock lock(mutex_);
  return SteadyNow() - last_bound_ > kSurelyStillLeading;
}

absl::Status LiveBackend::WriteBinding(const Pod& pod, const Symbol& node,
                                       const Labels& annotations) {
  absl::Status posted = PostBinding(client_, pod, node, annotations);
  if (posted.ok()) return posted;
  const bool lost = absl::IsUnavailable(posted) || absl::IsDeadlineExceeded(posted);
  if (!lost && !absl::IsAborted(posted)) return AsRefusal(posted);
  // A repeat of a Binding that went through is a conflict too.
  const std::optional<BindOutcome> shown = OutcomeShownBy(client_.Get<Pod>(pod.key), pod, node);
  if (shown == BindOutcome::kBound) return absl::OkStatus();
  if (!shown) AddUnconfirmed(pod, node);
  return lost || !shown ? posted : AsRefusal(posted);
}

// The fault that lost the reply may also delay the watch beyond the booking's TTL, so the booking
// is kept until the outcome is known.
void LiveBackend::AddUnconfirmed(const Pod& pod, const Symbol& node) {
  PodPtr known = engine_.FindPod(pod.key, pod.uid);
  if (!known || !engine_.BeginBind(known, {.node = node}).value_or(std::nullopt)) return;
  const MutexLock lock(mutex_);
  unconfirmed_.push_back({std::move(known), node, SteadyNow() + kConfirmTimeout});
}

std::optional<BindOutcome> LiveBackend::Confirm(const UnconfirmedBind& bind,
                                                const std::stop_token& stop) {
  const Pod& pod = *bind.pod;
  const PodPtr watched = engine_.FindPod(pod.key, pod.uid);
  const bool moot = !watched || !watched->node_name.empty();
  if (moot || SteadyNow() >= bind.give_up_at) return BindOutcome::kUnknown;
  return OutcomeShownBy(client_.WithStop(stop).Get<Pod>(pod.key), pod, bind.node);
}

absl::Duration LiveBackend::ConfirmBinds(const std::stop_token& stop) {
  std::vector<UnconfirmedBind> unconfirmed;
  {
    const MutexLock lock(mutex_);
    unconfirmed.swap(unconfirmed_);
  }
  for (UnconfirmedBind& bind : unconfirmed) {
    if (const std::optional<BindOutcome> outcome = Confirm(bind, stop)) {
      engine_.EndBind(bind.pod, *outcome);
    } else {
      const MutexLock lock(mutex_);
      unconfirmed_.push_back(std::move(bind));
    }
  }
  return kConfirmInterval;
}

void LiveBackend::Send(const Requeue& requeue, const std::stop_token& stop) {
  const PodPtr& pod = requeue.pod;
  const Requeue::Action action = requeue.action;
  Labels annotations;
  // kube-scheduler retries a pod when an annotation changes, but not when its status does.
  if (action == Requeue::Action::kWake) annotations.Set(names::kWokenAt, Symbol(TimeStamp()));
  const Client client = client_.WithStop(stop);
  const auto patch = [&](const Pod& current) {
    return action == Requeue::Action::kUngate
               ? LiftGate(client, current)
               : PatchNomination(client, current, requeue.node, annotations);
  };
  absl::Status patched = patch(*pod);
  // kube-scheduler writes the status of a pod that it has just had refused.
  if (absl::IsAborted(patched) && action != Requeue::Action::kWithdraw) {
    const PodPtr current = client.Get<Pod>(pod->key).value_or(nullptr);
    if (current && current->uid == pod->uid && current->node_name.empty() &&
        (current->nominated_node.empty() || current->nominated_node == pod->nominated_node))
      patched = patch(*current);
  }
  if (patched.ok() && action != Requeue::Action::kWithdraw) {
    metrics_.CountRequeue();
    Log(LogLevel::kDebug, "woke a pod",
        {{"pod", pod->key.ToString()}, {"node", requeue.node.view()}});
  } else if (!patched.ok() && !LostARace(patched) && !stop.stop_requested()) {
    Log(LogLevel::kWarning, "could not wake a pod",
        {{"pod", pod->key.ToString()}, {"error", Message(patched)}});
  }
}

void LiveBackend::Report(const PartlyStarted& group, const std::stop_token& stop) {
  const std::string message =
      fmt::format("Only {} of the group's {} pods have a node", group.placed, group.size);
  const absl::Status told = PostEvent(client_.WithStop(stop), *group.pod, /*warning=*/true,
                                      "GroupPartlyStarted", message);
  Log(LogLevel::kWarning, "a group has started in part",
      {{"pod", group.pod->key.ToString()},
       {"state", message},
       {"podEvent", told.ok() ? "posted" : Message(told)}});
}

absl::Duration LiveBackend::RequeuePods(const std::stop_token& stop) {
  const absl::Time start = SteadyNow();
  const Requeuer::Batch batch = engine_.NextRequeues();
  const absl::Duration held = SteadyNow() - start;
  for (const Requeue& requeue : batch.requeues) Send(requeue, stop);
  for (const MoveAnswer& answer : engine_.NextMoveAnswers()) Answer(answer, client_.WithStop(stop));
  for (const PartlyStarted& group : batch.partly_started) Report(group, stop);
  // Within a pass, the engine's lock is free for at least half the time.
  return batch.more_due ? held : kRequeuePause;
}

absl::Duration LiveBackend::EvictPods(const std::stop_token& /*stop*/) {
  // The plan may rest on pods that have gone.
  if (informers_.IsFailing(Kind::kPod)) return kIdlePause;
  const std::optional<EvictionRequest> request = engine_.NextEvictions();
  if (!request) return kRequeuePause;
  if (const absl::Status tried = claim_writer_.DryRun(*request->preemptor); !tried.ok()) {
    Log(LogLevel::kWarning, "not evicting", {{"for", request->name}, {"why", Message(tried)}});
    engine_.EvictionsEnded(request->unit, EvictionOutcome::kRefused);
    return absl::ZeroDuration();
  }
  // A stop does not cut it short, which could leave a victim group half evicted.
  Evict(*request, client_, engine_, metrics_);
  return absl::ZeroDuration();
}

absl::Duration LiveBackend::MonitorClaims(const std::stop_token& stop) {
  claim_writer_.Monitor(stop);
  return kIdlePause;
}

absl::Duration LiveBackend::PatchPods(const std::stop_token& stop) {
  const absl::Time start = SteadyNow();
  const std::optional<std::vector<AnnotationPatch>> patches = engine_.NextPatches();
  if (!patches) return kIdlePause;
  const absl::Duration held = SteadyNow() - start;
  for (const auto& [pod, if_version, annotations] : *patches) {
    const absl::Status patched =
        PatchAnnotations(client_.WithStop(stop), pod, if_version, annotations);
    if (patched.ok()) continue;
    engine_.PatchFailed(pod);
    if (LostARace(patched)) continue;
    if (!stop.stop_requested()) {
      Log(LogLevel::kWarning, "could not annotate a pod",
          {{"pod", pod.ToString()}, {"error", Message(patched)}});
    }
    return kPauseAfterFailure;
  }
  return held * kBackgroundShare;
}

}  // namespace berth
