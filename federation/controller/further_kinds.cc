#include "federation/controller/further_kinds.h"

#include "base/clock.h"
#include "kube/client/discovery.h"

namespace berth::federation {
namespace {

constexpr absl::Duration kKindPoll = absl::Milliseconds(100);
// A CRD is often applied together with the policy, so the first tries come soon.
constexpr absl::Duration kFirstKindRetry = absl::Seconds(1);
constexpr absl::Duration kKindRetry = absl::Seconds(10);

}  // namespace

absl::StatusOr<ServedKindPtr> DiscoverInHub(const Client& hub, const Symbol& name,
                                            std::string_view api_version) {
  return DiscoverKind(hub, GroupOfKind(name), api_version.substr(api_version.find('/') + 1),
                      NameOfKind(name));
}

Notice FaultOfKind(const Symbol& name, const absl::Status& failure) {
  if (absl::IsNotFound(failure))
    return {"UnsupportedKind", fmt::format("the hub has no kind {}; install its CRD there", name)};
  return {absl::IsPermissionDenied(failure) ? "Forbidden" : "UnsupportedKind",
          fmt::format("the controller cannot list and watch {} in the hub: {}", name,
                      Message(failure))};
}

FurtherKindWatches::FurtherKindWatches(Client hub, WatchSet::Post post)
    : hub_(std::move(hub)),
      post_(std::move(post)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void FurtherKindWatches::Want(std::map<Symbol, std::string> kinds) {
  const MutexLock lock(mutex_);
  wanted_.merge(kinds);
}

std::vector<ServedKindPtr> FurtherKindWatches::Found() {
  const MutexLock lock(mutex_);
  return found_;
}

void FurtherKindWatches::Report(const Symbol& name, const Watch& watch,
                                const absl::Status& state) const {
  post_([name, kind = watch.kind, state](Reconciler& reconciler) {
    reconciler.OnKind(name, kind,
                      state.ok() ? std::nullopt : std::optional(FaultOfKind(name, state)));
  });
}

void FurtherKindWatches::Check(const Symbol& name, Watch& watch, const std::stop_token& stop) {
  const absl::Time now = SteadyNow();
  if (watch.informers) {
    if (watch.informers->IsCurrent()) watch.current_at = now;
    if (now - watch.current_at < kMaxDataAge && watch.informers->Forbidden() == nullptr) return;
    watch.informers.reset();
  }
  if (now < watch.next_try) return;
  watch.next_try = now + (now - watch.current_at < kKindRetry ? kFirstKindRetry : kKindRetry);
  const Client hub = hub_.WithTimeout(absl::Seconds(5)).WithStop(stop);
  const absl::StatusOr<ServedKindPtr> kind =
      watch.kind ? watch.kind : DiscoverInHub(hub, name, watch.api_version);
  const absl::Status state =
      kind.ok() ? hub.GetText((*kind)->api().ListPath() + "?limit=1").status() : kind.status();
  const bool is_new = state.ok() && !watch.kind;
  if (is_new) watch.kind = *kind;
  Report(name, watch, state);
  if (!state.ok()) return;
  watch.current_at = now;
  watch.feeds = WatchSet::OfKinds({}, {}, {&watch.kind, 1}, post_);
  watch.informers = std::make_unique<Informers>(hub_, watch.feeds->all(), kMaxDataAge);
  const MutexLock lock(mutex_);
  if (is_new) found_.push_back(watch.kind);
}

void FurtherKindWatches::Run(const std::stop_token& stop) {
  std::map<Symbol, Watch> watches;
  while (SleepFor(kKindPoll, stop)) {
    {
      const MutexLock lock(mutex_);
      for (auto& [name, version] : std::exchange(wanted_, {}))
        watches[name] = {.api_version = std::move(version), .current_at = SteadyNow()};
    }
    for (auto& [name, watch] : watches) Check(name, watch, stop);
  }
}

}  // namespace berth::federation
