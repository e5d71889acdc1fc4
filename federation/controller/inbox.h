#pragma once

#include <absl/time/time.h>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <vector>

#include "federation/reconcile/reconciler.h"

namespace berth::federation {

// News on its way from the watches, probes and writes to the one thread that owns the reconciler.
class Inbox {
 public:
  using News = std::function<void(Reconciler&)>;

  void Post(News news) {
    const std::lock_guard lock(mutex_);
    news_.push_back(std::move(news));
    arrived_.notify_one();
  }

  // Waits at most `patience` for the first.
  std::vector<News> Take(absl::Duration patience, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    arrived_.wait_for(lock, stop, absl::ToChronoMilliseconds(patience),
                      [&] { return !news_.empty(); });
    return std::exchange(news_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::vector<News> news_;
};

}  // namespace berth::federation
