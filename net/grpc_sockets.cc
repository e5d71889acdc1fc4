#include "net/grpc_sockets.h"

#include <fcntl.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <map>

namespace berth {
namespace {

// Asking after every socket is too slow to do for each new caller.
constexpr size_t kConnectionsPerClose = 16;

// 0 for what is not an open socket.
ino_t InodeOfSocket(int descriptor) {
  struct stat file{};
  return ::fstat(descriptor, &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

struct Silence {
  bool never_spoke;
  uint32_t milliseconds;

  auto operator<=>(const Silence&) const = default;
};

Silence SilenceOf(int socket) {
  tcp_info info{};
  socklen_t length = sizeof info;
  ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &length);
  return {info.tcpi_bytes_received == 0, info.tcpi_last_data_recv};
}

// Works on a copy, which cannot become another socket between the check and the act.
void HangUp(int descriptor, ino_t inode) {
  const int copy = ::fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return;
  if (InodeOfSocket(copy) == inode) ::shutdown(copy, SHUT_RDWR);
  ::close(copy);
}

}  // namespace

void GrpcSockets::Add(int socket) { open_.push_back({socket, InodeOfSocket(socket)}); }

bool GrpcSockets::MakeRoom(size_t limit) {
  if (open_.size() < limit) return true;
  std::erase_if(open_,
                [](const Socket& known) { return InodeOfSocket(known.descriptor) != known.inode; });
  if (open_.size() < limit) return true;
  // Equals keep their order, so the oldest of them goes first.
  std::multimap<Silence, Socket, std::greater<>> quietest_first;
  for (const Socket& known : open_) quietest_first.emplace(SilenceOf(known.descriptor), known);
  size_t surplus = open_.size() - limit + 1 + limit / kConnectionsPerClose;
  for (const auto& [silence, known] : quietest_first) {
    if (surplus-- == 0) break;
    HangUp(known.descriptor, known.inode);
  }
  return false;
}

}  // namespace berth
