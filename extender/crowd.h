#pragma once

#include <absl/time/time.h>

#include <functional>
#include <list>
#include <mutex>
#include <optional>

#include "base/clock.h"

namespace berth {

// The connections of one listener, and the memory that they take. When either runs short, those
// who keep us waiting are turned out, so that a caller who is prompt is always served. Thread-safe.
class Crowd {
  struct Member {
    std::function<void()> turn_out;
    std::optional<absl::Time> awaited_since;  // Unset while the delay is ours.
    size_t held = 0;
    size_t in_work = 0;
    bool turned_out = false;
  };

 public:
  // One connection's place, until it is destroyed.
  class Seat {
   public:
    // `turn_out` must make the connection end. It is called at most once, on any thread.
    Seat(Crowd& crowd, std::function<void()> turn_out);
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat();

    // From now on we wait for the peer, and hold nothing for it yet.
    void Await();
    // Counts more bytes as held for the peer. False once it has been turned out.
    bool Hold(size_t bytes);
    // From now on the peer waits for us. False if there is too much in work already.
    bool Work(size_t body_bytes);

   private:
    Crowd& crowd_;
    std::list<Member>::iterator member_;
  };

  explicit Crowd(Clock clock = SteadyNow) : clock_(std::move(clock)) {}

  // False if all `places` are taken, and nobody has kept us waiting for long enough to be turned
  // out.
  bool MakeRoom(size_t places);

 private:
  size_t& WorkLike(size_t body_bytes);
  void Release(Member& member);
  void TurnOut(Member& member);

  const Clock clock_;
  std::mutex mutex_;  // Guards all that follows.
  std::list<Member> members_;
  size_t turned_out_ = 0;  // Members that are on their way out.
  size_t held_ = 0;
  size_t small_work_ = 0;
  size_t large_work_ = 0;
};

}  // namespace berth
