#include "federation/controller/write_queue.h"

#include "base/clock.h"
#include "federation/controller/execute.h"

namespace berth::federation {
namespace {

constexpr int kWritesAtOnce = 4;
constexpr auto kWorkerIdleTime = std::chrono::seconds(2);
// A scale-down rests on what was ready elsewhere when it was decided.
constexpr absl::Duration kMaxRemovalDelay = absl::Seconds(3);

}  // namespace

WriteQueue::WriteQueue(const Client& client, Symbol hub_id, Done done, const std::stop_token& term)
    : on_term_end_(term, [this] { stop_.request_stop(); }),
      client_(client.WithStop(stop_.get_token())),
      hub_id_(std::move(hub_id)),
      done_(std::move(done)) {}

void WriteQueue::Add(std::vector<Write> writes) {
  std::erase_if(workers_, [](const std::future<void>& worker) {
    return worker.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  const MutexLock lock(mutex_);
  for (Write& write : writes) {
    queue_.push_back({std::move(write), SteadyNow()});
    added_.notify_one();
    if (running_ == kWritesAtOnce) continue;
    workers_.push_back(std::async(std::launch::async, &WriteQueue::Work, this));
    ++running_;
  }
}

std::optional<WriteQueue::Queued> WriteQueue::Take() {
  const MutexLock lock(mutex_);
  added_.wait_for(mutex_, stop_.get_token(), kWorkerIdleTime,
                  [&]() ABSL_SHARED_LOCKS_REQUIRED(mutex_) { return !queue_.empty(); });
  if (queue_.empty() || stop_.stop_requested()) {
    --running_;
    return std::nullopt;
  }
  Queued next = std::move(queue_.front());
  queue_.pop_front();
  return next;
}

void WriteQueue::Work() {
  while (const std::optional<Queued> next = Take()) {
    const bool too_late = next->write.removal && SteadyNow() - next->decided_at > kMaxRemovalDelay;
    WriteOutcome outcome = too_late ? WriteOutcome{WriteOutcome::Result::kStale}
                                    : Execute(next->write, hub_id_, client_);
    if (!stop_.stop_requested()) done_(next->write, std::move(outcome));
  }
}

}  // namespace berth::federation
