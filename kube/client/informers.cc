#include "kube/client/informers.h"

#include <algorithm>

#include "base/clock.h"

namespace berth {

Informers::Informers(const Client& client, std::span<const Feed> feeds, absl::Duration max_age,
                     LogLevel outage_level)
    : max_age_(max_age), started_(SteadyNow()) {
  std::vector<RequestLoop*> loops;
  for (const auto& [kind, sink, only] : feeds)
    loops.push_back(&reflectors_.emplace_back(*kind, *sink, max_age, outage_level, only));
  thread_ = std::jthread(
      [client, loops](const std::stop_token& stop) { client.transport().Run(loops, stop); });
}

const Reflector& Informers::Stalest() const {
  return *std::ranges::min_element(reflectors_, {}, [](const Reflector& reflector) {
    return reflector.kind().optional ? absl::InfiniteFuture() : reflector.current_at();
  });
}

absl::Duration Informers::Age() const { return SteadyNow() - Stalest().current_at(); }

bool Informers::FirstListsAreOverdue() const { return SteadyNow() - started_ > max_age_ / 2; }

bool Informers::IsCurrent() const {
  return Check().ok() && HasTriedOptionalKinds() &&
         std::ranges::all_of(reflectors_, [](const Reflector& reflector) {
           return reflector.kind().optional || reflector.last_failure() == absl::StatusCode::kOk;
         });
}

bool Informers::HasTriedOptionalKinds() const {
  return FirstListsAreOverdue() || std::ranges::all_of(reflectors_, [](const Reflector& reflector) {
           return !reflector.kind().optional || reflector.current_at() != absl::InfinitePast() ||
                  reflector.last_failure() != absl::StatusCode::kOk;
         });
}

std::vector<const ApiKind*> Informers::Unavailable() const {
  std::vector<const ApiKind*> kinds;
  for (const Reflector& reflector : reflectors_) {
    const absl::StatusCode failure = reflector.last_failure();
    if (!reflector.kind().optional || failure == absl::StatusCode::kNotFound) continue;
    const absl::Time current_at = reflector.current_at();
    const bool stale = current_at == absl::InfinitePast() ? FirstListsAreOverdue()
                                                          : SteadyNow() - current_at > max_age_;
    if (stale || failure != absl::StatusCode::kOk) kinds.push_back(&reflector.kind());
  }
  return kinds;
}

bool Informers::IsFailing(Kind kind) const {
  return std::ranges::any_of(reflectors_, [&](const Reflector& reflector) {
    return reflector.kind().kind == kind && reflector.last_failure() != absl::StatusCode::kOk;
  });
}

const ApiKind* Informers::Forbidden() const {
  const auto found = std::ranges::find_if(reflectors_, [](const Reflector& reflector) {
    return !reflector.kind().optional &&
           reflector.last_failure() == absl::StatusCode::kPermissionDenied;
  });
  return found != reflectors_.end() ? &found->kind() : nullptr;
}

absl::Status Informers::Check() const {
  const Reflector& stalest = Stalest();
  const absl::Time current_at = stalest.current_at();
  if (SteadyNow() - current_at <= max_age_) return absl::OkStatus();
  // The messages contain no time, or each retry would rewrite the pod's status.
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
