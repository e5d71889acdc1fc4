#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <optional>
#include <thread>

#include "base/mutex.h"
#include "base/status.h"
#include "kube/model/pod.h"

namespace berth {

// Tells one service of bindings, in order, on a thread of its own. Each is tried once. While the
// service is slow the oldest are dropped, so it can neither delay Berth nor grow it. Thread-safe.
class BoundQueue {
 public:
  // It must end soon after `stop`.
  using Send = std::function<absl::Status(const Pod&, const Symbol& node, const std::stop_token&)>;

  BoundQueue(std::string plugin, Send send) : plugin_(std::move(plugin)), send_(std::move(send)) {}

  void Add(PodPtr pod, Symbol node);

 private:
  struct Binding {
    PodPtr pod;
    Symbol node;
  };

  void SendUntil(const std::stop_token& stop);
  // Unset at `stop`. Adds those that were dropped meanwhile to `lost`.
  std::optional<Binding> AwaitNext(const std::stop_token& stop, int64_t& lost);

  const std::string plugin_;
  const Send send_;
  Mutex mutex_;
  std::condition_variable_any added_;
  std::deque<Binding> waiting_ ABSL_GUARDED_BY(mutex_);
  int64_t dropped_ ABSL_GUARDED_BY(mutex_) = 0;
  std::jthread thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
