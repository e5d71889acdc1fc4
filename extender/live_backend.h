#pragma once

#include <memory>
#include <thread>

#include "extender/backend.h"
#include "extender/metrics.h"
#include "kube/client/mirror.h"

namespace berth {

// Keeps the engine current with an API server, and writes back what it decides: Bindings on the
// caller's thread, wakes and annotations on a thread each.
class LiveBackend final : public Backend {
 public:
  LiveBackend(std::unique_ptr<Transport> transport, Engine& engine, Metrics& metrics,
              absl::Duration max_cache_age);

  absl::Status CheckReady() const override { return mirror_.Check(); }
  absl::Duration CacheAge() const override { return mirror_.Age(); }
  absl::StatusOr<PodPtr> FetchPod(const ObjectKey& key) override;
  absl::Status Bind(const Pod& pod, const Symbol& node, const Labels& annotations) override;

 private:
  // Each does a little, and returns how long to pause.
  absl::Duration WakePods(const std::stop_token& stop);
  absl::Duration PatchPods(const std::stop_token& stop);
  std::jthread Repeat(absl::Duration (LiveBackend::*step)(const std::stop_token&));

  const std::unique_ptr<Transport> transport_;
  Engine& engine_;
  Metrics& metrics_;
  Mirror mirror_;
  std::jthread waker_;
  std::jthread patcher_;
};

}  // namespace berth
