#include "kube/client/mirror.h"

#include "base/clock.h"

namespace berth {

Mirror::Mirror(Transport& transport, ObjectSink& sink, absl::Duration max_age) : max_age_(max_age) {
  for (const ApiKind& kind : ApiKinds()) {
    Watcher& watcher = watchers_.emplace_back(transport, kind, sink, max_age);
    threads_.emplace_back([&watcher, stop = stop_.get_token()] {
      while (SleepFor(watcher.Step(stop), stop)) {
      }
    });
  }
}

Mirror::~Mirror() { stop_.request_stop(); }

std::pair<absl::Time, std::string_view> Mirror::Stalest() const {
  std::pair<absl::Time, std::string_view> stalest{absl::InfiniteFuture(), ""};
  for (const Watcher& watcher : watchers_) {
    if (watcher.kind().optional) continue;
    stalest = std::min(stalest, {watcher.current_at(), watcher.kind().resource});
  }
  return stalest;
}

absl::Duration Mirror::Age() const { return SteadyNow() - Stalest().first; }

absl::Status Mirror::Check() const {
  const auto [current_at, resource] = Stalest();
  if (SteadyNow() - current_at <= max_age_) return absl::OkStatus();
  // The texts hold no clock reading, which would make each retry rewrite the pod's status.
  return absl::UnavailableError(
      current_at == absl::InfinitePast()
          ? fmt::format("not ready: {} have not been listed yet", resource)
          : fmt::format("not ready: the watch on {} has been silent for over {}", resource,
                        absl::FormatDuration(max_age_)));
}

}  // namespace berth
