#include "extender/crowd.h"

#include <algorithm>

#include "extender/limits.h"

namespace berth {
namespace {

// In a burst, a caller that has only just been let in must not lose its place to the next.
constexpr absl::Duration kPatience = absl::Milliseconds(250);

bool IsSmall(size_t body_bytes) { return body_bytes <= limits::kSmallBodyBytes; }

}  // namespace

Crowd::Seat::Seat(Crowd& crowd, std::function<void()> turn_out) : crowd_(crowd) {
  const std::lock_guard lock(crowd_.mutex_);
  member_ = crowd_.members_.insert(crowd_.members_.end(), {std::move(turn_out)});
}

Crowd::Seat::~Seat() {
  const std::lock_guard lock(crowd_.mutex_);
  crowd_.Release(*member_);
  if (member_->turned_out) --crowd_.turned_out_;
  crowd_.members_.erase(member_);
}

void Crowd::Seat::Await() {
  const std::lock_guard lock(crowd_.mutex_);
  crowd_.Release(*member_);
  if (!member_->turned_out) member_->awaited_since = crowd_.clock_();
}

bool Crowd::Seat::Hold(size_t bytes) {
  const std::lock_guard lock(crowd_.mutex_);
  if (member_->turned_out) return false;
  member_->held += bytes;
  crowd_.held_ += bytes;
  while (crowd_.held_ > limits::kHeldBytes) {
    // Bytes times seconds spares both a small request and a large one that moves.
    const auto burden = [now = crowd_.clock_() + absl::Milliseconds(1)](const Member& member) {
      return static_cast<double>(member.held) *
             absl::ToDoubleSeconds(now - member.awaited_since.value_or(now - kPatience));
    };
    crowd_.TurnOut(*std::ranges::max_element(crowd_.members_, {}, burden));
  }
  return !member_->turned_out;
}

bool Crowd::Seat::Work(size_t body_bytes) {
  const std::lock_guard lock(crowd_.mutex_);
  crowd_.Release(*member_);
  size_t& total = crowd_.WorkLike(body_bytes);
  const size_t most = IsSmall(body_bytes) ? limits::kSmallWorkBytes : limits::kLargeWorkBytes;
  if (member_->turned_out || total + body_bytes > most) return false;
  total += member_->in_work = body_bytes;
  return true;
}

bool Crowd::MakeRoom(size_t places) {
  const std::lock_guard lock(mutex_);
  if (members_.size() - turned_out_ < places) return true;
  const auto since = [](const Member& member) {
    return member.awaited_since.value_or(absl::InfiniteFuture());
  };
  Member& slowest = *std::ranges::min_element(members_, {}, since);
  if (clock_() - since(slowest) < kPatience) return false;
  TurnOut(slowest);
  return true;
}

size_t& Crowd::WorkLike(size_t body_bytes) {
  return IsSmall(body_bytes) ? small_work_ : large_work_;
}

void Crowd::Release(Member& member) {
  member.awaited_since.reset();
  held_ -= std::exchange(member.held, 0);
  WorkLike(member.in_work) -= member.in_work;
  member.in_work = 0;
}

void Crowd::TurnOut(Member& member) {
  Release(member);
  member.turned_out = true;
  ++turned_out_;
  member.turn_out();
}

}  // namespace berth
