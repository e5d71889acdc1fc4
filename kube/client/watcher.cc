#include "kube/client/watcher.h"

#include <algorithm>

#include "base/clock.h"
#include "base/log.h"
#include "kube/client/api.h"
#include "kube/client/list.h"

namespace berth {
namespace {

constexpr absl::Duration kFirstBackoff = absl::Milliseconds(200);
constexpr absl::Duration kLongestBackoff = absl::Seconds(10);
constexpr absl::Duration kAbsentKindPoll = absl::Seconds(10);
// A quiet watch proves itself only by ending on time, so the one after a failure is short.
constexpr absl::Duration kProbeWatch = absl::Seconds(1);
constexpr absl::Duration kWatchGrace = absl::Seconds(5);

}  // namespace

absl::Time Watcher::current_at() const {
  const int64_t nanos = current_at_nanos_.load();
  return nanos == 0 ? absl::InfinitePast() : absl::FromUnixNanos(nanos);
}

void Watcher::MarkCurrent() { current_at_nanos_.store(absl::ToUnixNanos(SteadyNow())); }

absl::Duration Watcher::Jittered(absl::Duration most) {
  return most * std::uniform_real_distribution(0.6, 1.0)(jitter_);
}

void Watcher::ReportOptional(const absl::Status& failure) {
  if (std::exchange(reported_, failure.code()) == failure.code()) return;
  Log(absl::IsNotFound(failure) ? LogLevel::kDebug : LogLevel::kWarning,
      "going on without an optional kind",
      {{"resource", kind_.FullResource()},
       {"path", kind_.ListPath()},
       {"error", Message(failure)}});
}

absl::Duration Watcher::Step(const std::stop_token& stop) {
  const absl::Status status = version_.empty() ? List(stop) : Watch(stop);
  const bool absent = kind_.optional && !stop.stop_requested() &&
                      (absl::IsNotFound(status) || absl::IsPermissionDenied(status));
  // The sink is told first, so that whoever sees the kind as tried finds it empty.
  if (absent) sink_.Replace(kind_.kind, {}, SteadyNow());
  last_failure_ = status.code();
  if (status.ok()) reported_ = absl::StatusCode::kOk;
  if (status.ok() || stop.stop_requested()) return absl::ZeroDuration();

  if (absent || absl::IsOutOfRange(status) || absl::IsNotFound(status)) version_.clear();
  if (absent) {
    ReportOptional(status);
    MarkCurrent();
    return kAbsentKindPoll;
  }
  // A server that does not answer at all is an outage, which is no news of this kind.
  if (kind_.optional && absl::IsUnavailable(status) && IsAnswerOfServer(status))
    ReportOptional(status);
  // A 410 is how an outage ends: the server is back, so the list need not wait as long.
  if (absl::IsOutOfRange(status) && !std::exchange(expired_, true)) failures_ = 0;
  Log(absl::IsUnavailable(status) ? outage_level_ : LogLevel::kWarning, "watch failed",
      {{"kind", kind_.name}, {"error", Message(status)}});
  return Jittered(std::min(kFirstBackoff * (1 << std::min(failures_++, 10)), kLongestBackoff));
}

absl::Status Watcher::List(const std::stop_token& stop) {
  const absl::Time started = SteadyNow();
  std::vector<ObjectPtr> objects;
  ASSIGN_OR_RETURN(version_, ListAll(transport_, kind_, stop, [&](ObjectPtr object) {
                     objects.push_back(std::move(object));
                   }));
  sink_.Replace(kind_.kind, std::move(objects), started);
  MarkCurrent();
  return absl::OkStatus();
}

absl::Status Watcher::Watch(const std::stop_token& stop) {
  const absl::Duration length =
      absl::Ceil(failures_ > 0 ? kProbeWatch : Jittered(std::min(max_age_ / 2, absl::Minutes(10))),
                 absl::Seconds(1));
  const std::string from = version_;
  const absl::Time started = SteadyNow();
  absl::Status stream;
  RETURN_IF_ERROR(
      Call(transport_,
           {.path = fmt::format(
                "{}&watch=1&allowWatchBookmarks=true&resourceVersion={}&timeoutSeconds={}",
                CollectionUrl(kind_), UrlEscape(from), absl::ToInt64Seconds(length)),
            .timeout = length + kWatchGrace,
            .stop = stop,
            .on_line =
                [&](std::string_view line) {
                  stream = HandleEvent(line);
                  return stream.ok();
                }})
          .status());
  RETURN_IF_ERROR(stream);
  if (version_ == from && SteadyNow() - started < length / 2) {
    return absl::UnavailableError("the watch ended early and brought nothing");
  }
  failures_ = 0;
  expired_ = false;
  MarkCurrent();
  return absl::OkStatus();
}

absl::Status Watcher::HandleEvent(std::string_view line) {
  ASSIGN_OR_RETURN(const Field event, document_.ParseAnyDepth(line));
  const std::string_view type = event.Require("type").String();
  const Field object = event.Require("object");
  if (type == "ERROR") {
    const int code = std::max(object["code"].Int(500), 300);
    // Any error but "slow down" may mean that the version is of no use: too old, or too new.
    if (code != 429) version_.clear();
    return StatusOfReply(code, object.ToJson());
  }
  const std::string_view version = object["metadata"].Require("resourceVersion").String();
  RETURN_IF_ERROR(document_.status());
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
