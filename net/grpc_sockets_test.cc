#include "net/grpc_sockets.h"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>

namespace berth {
namespace {

class SocketPair {
 public:
  SocketPair() { EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends_.data()), 0); }
  SocketPair(const SocketPair&) = delete;
  SocketPair& operator=(const SocketPair&) = delete;
  ~SocketPair() {
    for (const int end : ends_) ::close(end);
  }

  int ours() const { return ends_[0]; }
  bool WasHungUp() const {
    char byte = 0;
    return ::recv(ends_[1], &byte, 1, MSG_DONTWAIT) == 0;
  }

 private:
  std::array<int, 2> ends_{};
};

TEST(GrpcSockets, HangsUpOnTheOldestOfTheSilentOnceEveryPlaceIsTaken) {
  GrpcSockets lent;
  const std::array<SocketPair, 2> pairs;
  for (const SocketPair& pair : pairs) lent.Add(pair.ours());
  EXPECT_TRUE(lent.MakeRoom(3));
  EXPECT_FALSE(pairs[0].WasHungUp());
  EXPECT_FALSE(lent.MakeRoom(2));
  EXPECT_TRUE(pairs[0].WasHungUp());
  EXPECT_FALSE(pairs[1].WasHungUp());
}

TEST(GrpcSockets, LeavesAloneASocketThatGotTheNumberOfAClosedOne) {
  GrpcSockets lent;
  const SocketPair closed;
  const SocketPair other;
  lent.Add(closed.ours());
  ASSERT_EQ(::dup2(other.ours(), closed.ours()), closed.ours());
  EXPECT_TRUE(lent.MakeRoom(1));
  EXPECT_FALSE(other.WasHungUp());
}

TEST(GrpcSockets, HasNoRoomUntilTheLibraryClosesWhatWasHungUp) {
  GrpcSockets lent;
  std::deque<SocketPair> pairs;
  while (pairs.size() < 100 && lent.MakeRoom(32)) lent.Add(pairs.emplace_back().ours());
  EXPECT_EQ(pairs.size(), 32);
  EXPECT_FALSE(lent.MakeRoom(32));
  EXPECT_EQ(std::ranges::count_if(pairs, &SocketPair::WasHungUp), 3);
  pairs.pop_front();
  EXPECT_TRUE(lent.MakeRoom(32));
}

}  // namespace
}  // namespace berth
