#include "kube/client/mirror.h"

#include <algorithm>

#include "base/clock.h"

namespace berth {
namespace {

std::vector<Mirror::Feed> SchedulingFeeds(ObjectSink& sink) {
  std::vector<Mirror::Feed> feeds;
  for (const ApiKind& kind : ApiKinds()) {
    if (kind.scheduling) feeds.push_back({&kind, &sink});
  }
  return feeds;
}

}  // namespace

Mirror::Mirror(Transport& transport, ObjectSink& sink, absl::Duration max_age)
    : Mirror(transport, SchedulingFeeds(sink), max_age) {}

Mirror::Mirror(Transport& transport, std::span<const Feed> feeds, absl::Duration max_age,
               LogLevel outage_level)
    : max_age_(max_age), started_(SteadyNow()) {
  for (const auto& [kind, sink] : feeds) {
    Watcher& watcher = watchers_.emplace_back(transport, *kind, *sink, max_age, outage_level);
    threads_.emplace_back([&watcher, stop = stop_.get_token()] {
      while (SleepFor(watcher.Step(stop), stop)) {
      }
    });
  }
}

Mirror::~Mirror() { stop_.request_stop(); }

const Watcher& Mirror::Stalest() const {
  return *std::ranges::min_element(watchers_, {}, [](const Watcher& watcher) {
    return watcher.kind().optional ? absl::InfiniteFuture() : watcher.current_at();
  });
}

absl::Duration Mirror::Age() const { return SteadyNow() - Stalest().current_at(); }

bool Mirror::FirstListsAreOverdue() const { return SteadyNow() - started_ > max_age_ / 2; }

bool Mirror::IsCurrent() const {
  return Check().ok() && std::ranges::all_of(watchers_, [&](const Watcher& watcher) {
           const bool listed = watcher.current_at() != absl::InfinitePast();
           const bool failing = watcher.last_failure() != absl::StatusCode::kOk;
           if (!watcher.kind().optional) return listed && !failing;
           return listed || failing || FirstListsAreOverdue();
         });
}

std::vector<const ApiKind*> Mirror::Unavailable() const {
  std::vector<const ApiKind*> kinds;
  for (const Watcher& watcher : watchers_) {
    const absl::StatusCode failure = watcher.last_failure();
    if (!watcher.kind().optional || failure == absl::StatusCode::kNotFound) continue;
    const absl::Time current_at = watcher.current_at();
    const bool stale = current_at == absl::InfinitePast() ? FirstListsAreOverdue()
                                                          : SteadyNow() - current_at > max_age_;
    if (stale || failure != absl::StatusCode::kOk) kinds.push_back(&watcher.kind());
  }
  return kinds;
}

bool Mirror::IsFailing(Kind kind) const {
  return std::ranges::any_of(watchers_, [&](const Watcher& watcher) {
    return watcher.kind().kind == kind && watcher.last_failure() != absl::StatusCode::kOk;
  });
}

const ApiKind* Mirror::Withheld() const {
  const auto found = std::ranges::find_if(watchers_, [](const Watcher& watcher) {
    return !watcher.kind().optional &&
           watcher.last_failure() == absl::StatusCode::kPermissionDenied;
  });
  return found != watchers_.end() ? &found->kind() : nullptr;
}

absl::Status Mirror::Check() const {
  const Watcher& stalest = Stalest();
  const absl::Time current_at = stalest.current_at();
  if (SteadyNow() - current_at <= max_age_) return absl::OkStatus();
  // The texts hold no clock reading, which would make each retry rewrite the pod's status.
  const std::string_view resource = stalest.kind().resource;
  std::string text = current_at == absl::InfinitePast()
                         ? fmt::format("not ready: {} have not been listed yet", resource)
                         : fmt::format("not ready: the watch on {} has been silent for over {}",
                                       resource, absl::FormatDuration(max_age_));
  if (stalest.last_failure() == absl::StatusCode::kPermissionDenied) {
    text += "; the API server refuses Berth's credentials or permissions";
  }
  return absl::UnavailableError(text);
}

}  // namespace berth
