#include "federation/controller/link.h"

#include "base/clock.h"
#include "kube/client/client.h"

namespace berth::federation {
namespace {

constexpr absl::Duration kProbeTimeout = absl::Seconds(3);
constexpr absl::Duration kCatchUpPoll = absl::Milliseconds(50);
// Then the watches are stopped. Starting afresh is quicker than waiting out their back-off.
constexpr int kFailuresToGiveUp = 2;

}  // namespace

Link::Link(std::unique_ptr<Transport> transport, Options options)
    : transport_(std::move(transport)),
      options_(std::move(options)),
      feeds_(Feeds::OfMember(options_.name, options_.hub_id, options_.post)),
      writers_(*transport_, options_.hub_id, options_.done),
      prober_([this](const std::stop_token& stop) { ProbeUntil(stop); }) {}

absl::Status Link::Knock(const std::stop_token& stop) {
  const auto get = [&](const char* path) {
    return Call(*transport_, {.path = path, .timeout = kProbeTimeout, .stop = stop});
  };
  const absl::Status ready = get("/readyz").status();
  // Its list of checks, and curl's count of milliseconds, would make each probe's message a new
  // one.
  if (absl::IsUnavailable(ready)) {
    const bool answered = Message(ready).starts_with("the API server answered");
    const std::string message = Message(ready);
    return absl::UnavailableError(answered ? "its API server says that it is not ready"
                                           : message.substr(0, message.find(" after ")));
  }
  RETURN_IF_ERROR(ready);
  if (failures_ == 0 && !version_.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string reply, get("/version"));
  Document document;
  ASSIGN_OR_RETURN(const Field version, document.Parse(reply));
  version_ = version["gitVersion"].String();
  return absl::OkStatus();
}

Probe Link::Look(const absl::Status& answer) {
  if (!answer.ok()) {
    if (++failures_ >= kFailuresToGiveUp) informers_.reset();
    behind_since_ = absl::InfiniteFuture();
    return {Probe::Sight::kNone, Message(answer)};
  }
  failures_ = 0;
  // The probe tells of an outage once, where each watch would again and again.
  if (!informers_)
    informers_ = std::make_unique<Informers>(*transport_, feeds_->all(), kMaxDataAge, LogLevel::kDebug);
  const absl::Time now = SteadyNow();
  if (informers_->IsCurrent()) {
    behind_since_ = absl::InfiniteFuture();
    return {Probe::Sight::kCurrent, "", version_, now, UnlistedResources(informers_->Unavailable())};
  }
  if (const ApiKind* kind = informers_->Forbidden())
    return {Probe::Sight::kNone,
            fmt::format("it forbids Berth to list and watch {}", kind->resource)};
  behind_since_ = std::min(behind_since_, now);
  if (now - behind_since_ < kMaxDataAge) return {};
  const absl::Status stale = informers_->Check();
  return {Probe::Sight::kNone,
          stale.ok() ? "it answers, but a watch keeps failing" : Message(stale)};
}

void Link::ProbeUntil(const std::stop_token& stop) {
  absl::Status answer;
  absl::Time next_knock = absl::InfinitePast();
  while (true) {
    if (SteadyNow() >= next_knock) {
      answer = Knock(stop);
      next_knock = SteadyNow() + options_.probe_interval;
    }
    if (stop.stop_requested()) return;
    Probe probe = Look(answer);
    const absl::Duration left = next_knock - SteadyNow();
    const bool catching_up = probe.sight == Probe::Sight::kCatchingUp;
    options_.post([name = options_.name, probe = std::move(probe)](Reconciler& reconciler) {
      reconciler.Probed(name, probe);
    });
    if (!SleepFor(catching_up ? std::min(left, kCatchUpPoll) : left, stop)) return;
  }
}

}  // namespace berth::federation
