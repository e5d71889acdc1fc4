#include "federation/controller/member_connection.h"

#include "base/clock.h"

namespace berth::federation {
namespace {

constexpr absl::Duration kProbeTimeout = absl::Seconds(3);
constexpr absl::Duration kCatchUpPoll = absl::Milliseconds(50);
// Then the watches are stopped. Starting afresh is quicker than waiting out their back-off.
constexpr int kFailuresToGiveUp = 2;

}  // namespace

MemberConnection::MemberConnection(Client client, Options options)
    : client_(std::move(client)),
      options_(std::move(options)),
      watches_(WatchSet::OfMember(options_.name, options_.hub_id, options_.post)),
      write_queue_(client_, options_.hub_id, options_.done, options_.term),
      prober_([this](const std::stop_token& stop) { ProbeUntil(stop); }) {}

void MemberConnection::WatchFurther(std::span<const ServedKindPtr> kinds) {
  const auto added = kinds.subspan(std::exchange(further_kinds_, kinds.size()));
  if (added.empty()) return;
  further_watches_.push_back(
      WatchSet::OfKinds(options_.name, options_.hub_id, added, options_.post));
  further_informers_.emplace_back(client_, further_watches_.back()->all(), kMaxDataAge,
                                  LogLevel::kDebug);
}

absl::Status MemberConnection::ProbeReadyz(const std::stop_token& stop) {
  const Client client = client_.WithTimeout(kProbeTimeout).WithStop(stop);
  const absl::Status ready = client.GetText("/readyz").status();
  // Its list of checks would make each probe's message a new one.
  if (absl::IsUnavailable(ready) && ApiError::Of(ready))
    return absl::UnavailableError("its API server says that it is not ready");
  BERTH_RETURN_IF_ERROR(ready);
  if (failures_ == 0 && !version_.empty()) return absl::OkStatus();
  BERTH_ASSIGN_OR_RETURN(version_, client.ServerVersion());
  return absl::OkStatus();
}

Probe MemberConnection::Observe(const absl::Status& answer) {
  if (!answer.ok()) {
    if (++failures_ >= kFailuresToGiveUp) informers_.reset();
    behind_since_ = absl::InfiniteFuture();
    return {Probe::SyncState::kUnreachable, Message(answer)};
  }
  failures_ = 0;
  // The probe tells of an outage once, where each watch would again and again.
  if (!informers_)
    informers_ =
        std::make_unique<Informers>(client_, watches_->all(), kMaxDataAge, LogLevel::kDebug);
  const absl::Time now = SteadyNow();
  if (informers_->IsCurrent()) {
    behind_since_ = absl::InfiniteFuture();
    return {Probe::SyncState::kSynced, "", version_, now,
            UnlistedResources(informers_->Unavailable())};
  }
  if (const ApiKind* kind = informers_->Forbidden())
    return {Probe::SyncState::kUnreachable,
            fmt::format("it forbids Berth to list and watch {}", kind->resource)};
  behind_since_ = std::min(behind_since_, now);
  if (now - behind_since_ < kMaxDataAge) return {};
  const absl::Status stale = informers_->Check();
  return {Probe::SyncState::kUnreachable,
          stale.ok() ? "it answers, but a watch keeps failing" : Message(stale)};
}

void MemberConnection::ProbeUntil(const std::stop_token& stop) {
  absl::Status answer;
  absl::Time next_probe = absl::InfinitePast();
  while (true) {
    if (SteadyNow() >= next_probe) {
      answer = ProbeReadyz(stop);
      next_probe = SteadyNow() + options_.probe_interval;
    }
    if (stop.stop_requested()) return;
    Probe probe = Observe(answer);
    const absl::Duration left = next_probe - SteadyNow();
    const bool catching_up = probe.sync == Probe::SyncState::kSyncing;
    options_.post([name = options_.name, probe = std::move(probe)](Reconciler& reconciler) {
      reconciler.OnProbe(name, probe);
    });
    if (!SleepFor(catching_up ? std::min(left, kCatchUpPoll) : left, stop)) return;
  }
}

}  // namespace berth::federation
