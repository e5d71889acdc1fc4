#include "kube/client/reflector.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "kube/client/api_error.h"
#include "kube/client/paths.h"

namespace berth {
namespace {

constexpr absl::Duration kFirstBackoff = absl::Milliseconds(200);
constexpr absl::Duration kMaxBackoff = absl::Seconds(10);
constexpr absl::Duration kAbsentKindPoll = absl::Seconds(10);
// A watch without events is known to work only once it ends on time, so the first after a failure
// is short.
constexpr absl::Duration kProbeWatch = absl::Seconds(1);
constexpr absl::Duration kWatchGrace = absl::Seconds(5);

}  // namespace

absl::Time Reflector::current_at() const {
  const int64_t nanos = current_at_nanos_.load();
  return nanos == 0 ? absl::InfinitePast() : absl::FromUnixNanos(nanos);
}

void Reflector::MarkCurrent() { current_at_nanos_.store(absl::ToUnixNanos(SteadyNow())); }

absl::Duration Reflector::Jittered(absl::Duration most) {
  return most * std::uniform_real_distribution(0.6, 1.0)(jitter_);
}

void Reflector::ReportOptional(const absl::Status& failure) {
  if (std::exchange(reported_, failure.code()) == failure.code()) return;
  Log(absl::IsNotFound(failure) ? LogLevel::kDebug : LogLevel::kWarning,
      "going on without an optional kind",
      {{"resource", kind_.FullResource()},
       {"path", kind_.ListPath()},
       {"error", Message(failure)}});
}

ApiRequest Reflector::NextRequest() {
  const bool protobuf =
      (kind_.kind == Kind::kPod || kind_.kind == Kind::kNode) && sink_.TakesPartialObjects();
  if (version_.empty()) {
    if (!list_) list_ = {ListPager(served_, options_), SteadyNow()};
    return {.path = list_->pager.NextPath(), .prefers_protobuf = protobuf};
  }
  const absl::Duration length =
      failures_ > 0 ? kProbeWatch : Jittered(std::min(max_age_ / 2, absl::Minutes(10)));
  watch_ = {version_, SteadyNow(), absl::Ceil(length, absl::Seconds(1))};
  return {.path = fmt::format(
              "{}&watch=1&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
              options_.PathOf(served_), UrlEscape(version_), absl::ToInt64Seconds(watch_.length)),
          .prefers_protobuf = protobuf,
          .timeout = watch_.length + kWatchGrace,
          .on_line = [this](std::string_view line) {
            watch_.status = OnEvent(line);
            return watch_.status.ok();
          }};
}

absl::Duration Reflector::OnReply(absl::StatusOr<ApiReply> reply) {
  if (const auto delay = reply.ok() ? RetryDelay(*reply, ++tries_) : std::nullopt) return *delay;
  tries_ = 0;
  absl::Status status = reply.ok() ? StatusOfReply(reply->code, reply->body) : reply.status();
  if (status.ok()) status = list_ ? OnPage(reply->body) : OnWatchEnd();
  if (!status.ok()) return OnFailure(status);
  if (!list_) last_failure_ = reported_ = absl::StatusCode::kOk;
  return absl::ZeroDuration();
}

absl::Duration Reflector::OnFailure(const absl::Status& failure) {
  list_.reset();
  if (absl::IsNotFound(failure)) {
    const std::optional<ApiKind> older = served_.Older();
    served_ = older.value_or(kind_);
    version_.clear();
    if (older) return absl::ZeroDuration();
  }
  const bool absent =
      kind_.optional && (absl::IsNotFound(failure) || absl::IsPermissionDenied(failure));
  // The sink is told first, so that whoever sees the kind as tried finds it empty.
  if (absent) sink_.Clear(kind_.kind, SteadyNow());
  last_failure_ = failure.code();
  if (absent || absl::IsOutOfRange(failure)) version_.clear();
  if (absent) {
    ReportOptional(failure);
    MarkCurrent();
    return kAbsentKindPoll;
  }
  // A server that does not answer at all is an outage, which says nothing of this kind.
  if (kind_.optional && absl::IsUnavailable(failure) && ApiError::Of(failure))
    ReportOptional(failure);
  // A 410 after an outage shows that the server is back, so the back-off is reset.
  if (absl::IsOutOfRange(failure) && !std::exchange(expired_, true)) failures_ = 0;
  Log(absl::IsUnavailable(failure) ? outage_level_ : LogLevel::kWarning, "watch failed",
      {{"kind", kind_.name}, {"error", Message(failure)}});
  return Jittered(std::min(kFirstBackoff * (1 << std::min(failures_++, 10)), kMaxBackoff));
}

absl::Status Reflector::OnPage(std::string_view page) {
  BERTH_RETURN_IF_ERROR(list_->pager.Read(page, [&](const Field& item) {
    if (ObjectPtr object = DecodeAndLog(kind_, item)) list_->objects.push_back(std::move(object));
  }));
  if (!list_->pager.done()) return absl::OkStatus();
  version_ = list_->pager.version();
  sink_.Replace(kind_.kind, std::move(list_->objects), list_->started);
  list_.reset();
  MarkCurrent();
  return absl::OkStatus();
}

absl::Status Reflector::OnWatchEnd() {
  BERTH_RETURN_IF_ERROR(watch_.status);
  if (version_ == watch_.from_version && SteadyNow() - watch_.started < watch_.length / 2)
    return absl::UnavailableError("the watch ended early and brought nothing");
  failures_ = 0;
  expired_ = false;
  MarkCurrent();
  return absl::OkStatus();
}

absl::Status Reflector::OnEvent(std::string_view line) {
  BERTH_ASSIGN_OR_RETURN(const Field event, event_.ParseAnyDepth(line));
  const std::string_view type = event.Require("type").String();
  const Field object = event.Require("object");
  if (type == "ERROR") {
    const int code = std::max(object["code"].Int(500), 300);
    // Any error but "slow down" may mean that the version is of no use: too old, or too new.
    if (code != 429) version_.clear();
    return StatusOfReply(code, object.ToJson());
  }
  const std::string_view version = object["metadata"].Require("resourceVersion").String();
  BERTH_RETURN_IF_ERROR(event_.status());
  if (type == "DELETED") {
    sink_.Remove(*DecodeFromServer(kind_, object));
  } else if (type != "BOOKMARK") {
    if (ObjectPtr decoded = DecodeAndLog(kind_, object)) sink_.Apply(std::move(decoded));
  }
  version_ = version;
  MarkCurrent();
  return absl::OkStatus();
}

}  // namespace berth
