#include "federation/controller/writers.h"

#include "base/clock.h"
#include "federation/controller/perform.h"

namespace berth::federation {
namespace {

constexpr int kWritesAtOnce = 4;
// A scale-down rests on what was ready elsewhere when it was decided.
constexpr absl::Duration kShrinkShelfLife = absl::Seconds(3);

}  // namespace

Writers::Writers(Transport& transport, Symbol hub_id, Done done)
    : transport_(transport), hub_id_(std::move(hub_id)), done_(std::move(done)) {
  for (int i = 0; i < kWritesAtOnce; ++i)
    threads_.emplace_back([this](const std::stop_token& stop) { Work(stop); });
}

void Writers::StopWith(const std::stop_token& term) {
  on_term_end_.emplace(term, [this] {
    for (std::jthread& thread : threads_) thread.request_stop();
  });
}

void Writers::Add(std::vector<Write> writes) {
  if (writes.empty()) return;
  const std::lock_guard lock(mutex_);
  for (Write& write : writes) queue_.emplace_back(std::move(write), SteadyNow());
  added_.notify_all();
}

void Writers::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested()) {
    const auto [write, decided] = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    const bool too_late = write.removal && SteadyNow() - decided > kShrinkShelfLife;
    Outcome outcome =
        too_late ? Outcome{Outcome::Result::kStale} : Perform(write, hub_id_, transport_, stop);
    if (!stop.stop_requested()) done_(write, std::move(outcome));
    lock.lock();
  }
}

}  // namespace berth::federation
