#pragma once

#include "engine/engine.h"

namespace berth {

// Where the cluster really is: behind an API server, or only in memory. Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  // Unavailable, with the cause, while the engine's cache cannot be trusted.
  virtual absl::Status CheckReady() const = 0;
  virtual absl::Duration CacheAge() const = 0;

  virtual absl::StatusOr<PodPtr> FetchPod(const ObjectKey& key) = 0;
  // Whether the API server would take the Binding.
  virtual absl::Status DryRunBind(const Pod& pod, const Symbol& node) = 0;
  // Succeeds if the pod is on that node afterwards, whoever put it there. After any error but
  // FailedPrecondition, it may be.
  virtual absl::Status Bind(const Pod& pod, const Symbol& node, const Labels& annotations) = 0;
};

}  // namespace berth
