#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <vector>

#include "base/mutex.h"
#include "federation/reconcile/store.h"
#include "kube/client/client.h"

namespace berth::federation {

// Writes to one API server, a few at a time, on threads that end when it has been idle. Each server
// has its own, so a slow one delays no other. What is still queued when it is destroyed is dropped.
class WriteQueue {
 public:
  using Done = std::function<void(const Write&, WriteOutcome)>;

  // No write starts after `term` is stopped, and those under way are cut short.
  WriteQueue(const Client& client, Symbol hub_id, Done done, const std::stop_token& term);
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  ~WriteQueue() { stop_.request_stop(); }

  void Add(std::vector<Write> writes);

 private:
  struct Queued {
    Write write;
    absl::Time decided_at;
  };

  void Work();
  // Unset if the calling thread is to end.
  std::optional<Queued> Take();

  std::stop_source stop_;
  const std::stop_callback<std::function<void()>> on_term_end_;
  const Client client_;
  const Symbol hub_id_;
  const Done done_;
  Mutex mutex_;
  std::condition_variable_any added_;
  std::deque<Queued> queue_ ABSL_GUARDED_BY(mutex_);
  int running_ ABSL_GUARDED_BY(mutex_) = 0;
  std::list<std::future<void>> workers_;
};

}  // namespace berth::federation
