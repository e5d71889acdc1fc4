#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "federation/reconcile/store.h"
#include "kube/client/transport.h"

namespace berth::federation {

// Writes to one API server, a few at a time. Each server has its own, so a slow one delays no
// other. What is still queued when it is destroyed is dropped.
class Writers {
 public:
  using Done = std::function<void(const Write&, Outcome)>;

  Writers(Transport& transport, Symbol hub_id, Done done);

  // No write starts after `term` is stopped, and those under way are cut short.
  void StopWith(const std::stop_token& term);
  void Add(std::vector<Write> writes);

 private:
  void Work(const std::stop_token& stop);

  Transport& transport_;
  const Symbol hub_id_;
  const Done done_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::deque<std::pair<Write, absl::Time>> queue_;
  std::vector<std::jthread> threads_;
  std::optional<std::stop_callback<std::function<void()>>> on_term_end_;
};

}  // namespace berth::federation
