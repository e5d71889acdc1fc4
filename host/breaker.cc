#include "host/breaker.h"

#include "base/clock.h"

namespace berth {
namespace {

constexpr absl::Duration kBetweenTrials = absl::Milliseconds(500);

}  // namespace

absl::Status Breaker::Admit(const Trial& trial) {
  const std::lock_guard lock(mutex_);
  if (!fault_.ok()) latest_ = trial;
  return fault_;
}

void Breaker::Trip(absl::Status fault, Trial trial) {
  const std::lock_guard lock(mutex_);
  fault_ = std::move(fault);
  latest_ = std::move(trial);
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { TryUntilAnswered(stop); });
  tripped_.notify_one();
}

void Breaker::TryUntilAnswered(const std::stop_token& stop) {
  while (SleepFor(kBetweenTrials, stop)) {
    std::unique_lock lock(mutex_);
    if (!tripped_.wait(lock, stop, [&] { return !fault_.ok(); })) return;
    const Trial trial = latest_;
    lock.unlock();
    if (!trial(stop)) continue;
    lock.lock();
    fault_ = absl::OkStatus();
    latest_ = nullptr;
  }
}

}  // namespace berth
