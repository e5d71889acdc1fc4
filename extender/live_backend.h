#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "extender/backend.h"
#include "extender/claim_writer.h"
#include "extender/feeds.h"
#include "extender/metrics.h"

namespace berth {

// Keeps the engine current with an API server, and writes back what it decides: Bindings on the
// caller's thread; requeues, evictions and annotations on a thread each. Another confirms lost
// Bindings, and one looks after ResourceClaims.
class LiveBackend final : public Backend {
 public:
  LiveBackend(const Client& client, Engine& engine, Metrics& metrics, absl::Duration max_cache_age);

  absl::Status CheckReady() const override;
  absl::Duration CacheAge() const override { return informers_.Age(); }
  absl::StatusOr<PodPtr> FetchPod(const ObjectKey& key) override;
  absl::Status DryRunBind(const Pod& pod, const Symbol& node) override;
  absl::Status Bind(const Pod& pod, const Symbol& node, const Labels& annotations) override;

 private:
  // A Binding that may or may not have been stored. To the engine, its Bind is still under way.
  struct UnconfirmedBind {
    PodPtr pod;
    Symbol node;
    absl::Time give_up_at;
  };

  absl::Status WriteBinding(const Pod& pod, const Symbol& node, const Labels& annotations);
  // Whether another replica may have bound pods that the cache does not show.
  bool MayHaveMissedBindings();
  void AddUnconfirmed(const Pod& pod, const Symbol& node);
  // Unset while the outcome is unknown.
  std::optional<BindOutcome> Confirm(const UnconfirmedBind& bind, const std::stop_token& stop);

  void Send(const Requeue& requeue, const std::stop_token& stop);
  void Report(const PartlyStarted& group, const std::stop_token& stop);

  // Each does a little, and returns how long to pause.
  absl::Duration RequeuePods(const std::stop_token& stop);
  absl::Duration EvictPods(const std::stop_token& stop);
  absl::Duration PatchPods(const std::stop_token& stop);
  absl::Duration ConfirmBinds(const std::stop_token& stop);
  absl::Duration MonitorClaims(const std::stop_token& stop);
  std::jthread Repeat(absl::Duration (LiveBackend::*step)(const std::stop_token&));

  const Client client_;
  Engine& engine_;
  Metrics& metrics_;
  ClaimWriter claim_writer_;
  Mutex mutex_;
  absl::Time last_bound_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  std::vector<UnconfirmedBind> unconfirmed_ ABSL_GUARDED_BY(mutex_);
  Feeds feeds_;
  Informers informers_;
  mutable std::atomic<bool> has_listed_all_ = false;
  std::jthread requeuer_;
  std::jthread evictor_;
  std::jthread patcher_;
  std::jthread confirmer_;
  std::jthread claim_monitor_;
};

}  // namespace berth
