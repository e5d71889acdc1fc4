#include "host/circuit_breaker.h"

#include "base/clock.h"

namespace berth {
namespace {

constexpr absl::Duration kProbeInterval = absl::Milliseconds(500);

}  // namespace

absl::Status CircuitBreaker::Admit(const Probe& probe) {
  const MutexLock lock(mutex_);
  if (!fault_.ok()) latest_ = probe;
  return fault_;
}

void CircuitBreaker::Trip(absl::Status fault, Probe probe) {
  const MutexLock lock(mutex_);
  fault_ = std::move(fault);
  latest_ = std::move(probe);
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { ProbeUntilAnswered(stop); });
  tripped_.notify_one();
}

CircuitBreaker::Probe CircuitBreaker::AwaitProbe(const std::stop_token& stop) {
  const MutexLock lock(mutex_);
  const auto is_tripped = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return !fault_.ok(); };
  return tripped_.wait(mutex_, stop, is_tripped) ? latest_ : nullptr;
}

void CircuitBreaker::ProbeUntilAnswered(const std::stop_token& stop) {
  while (SleepFor(kProbeInterval, stop)) {
    const Probe probe = AwaitProbe(stop);
    if (!probe) return;
    if (!probe(stop)) continue;
    const MutexLock lock(mutex_);
    fault_ = absl::OkStatus();
    latest_ = nullptr;
  }
}

}  // namespace berth
