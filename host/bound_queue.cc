#include "host/bound_queue.h"

#include "base/clock.h"
#include "base/log.h"

namespace berth {
namespace {

constexpr size_t kMaxWaitingBindings = 4096;
constexpr absl::Duration kLostBindingsLogInterval = absl::Seconds(10);

}  // namespace

void BoundQueue::Add(PodPtr pod, Symbol node) {
  const MutexLock lock(mutex_);
  if (waiting_.size() == kMaxWaitingBindings) {
    waiting_.pop_front();
    ++dropped_;
  }
  waiting_.push_back({std::move(pod), std::move(node)});
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { SendUntil(stop); });
  added_.notify_one();
}

std::optional<BoundQueue::Binding> BoundQueue::AwaitNext(const std::stop_token& stop,
                                                         int64_t& lost) {
  const MutexLock lock(mutex_);
  const auto any = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !waiting_.empty(); };
  if (!added_.wait(mutex_, stop, any) || stop.stop_requested()) return std::nullopt;
  lost += std::exchange(dropped_, 0);
  Binding next = std::move(waiting_.front());
  waiting_.pop_front();
  return next;
}

void BoundQueue::SendUntil(const std::stop_token& stop) {
  int64_t lost = 0;
  absl::Time quiet_until = absl::InfinitePast();
  while (const std::optional<Binding> next = AwaitNext(stop, lost)) {
    const absl::Status sent = send_(*next->pod, next->node, stop);
    lost += sent.ok() ? 0 : 1;
    if (lost == 0 || SteadyNow() < quiet_until || stop.stop_requested()) continue;
    quiet_until = SteadyNow() + kLostBindingsLogInterval;
    Log(LogLevel::kWarning, "a plugin was not told of bindings",
        {{"plugin", plugin_},
         {"bindings", std::to_string(std::exchange(lost, 0))},
         {"error", sent.ok() ? "it is too slow" : Message(sent)}});
  }
}

}  // namespace berth
