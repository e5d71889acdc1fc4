#pragma once

#include <sys/types.h>

#include <vector>

namespace berth {

// Counts the sockets that were given to gRPC, which does not say when it closes one.
class GrpcSockets {
 public:
  // Call it before the library has the socket.
  void Add(int socket);
  // At the `limit`, hangs up on the quietest peers, and is false until the library has
  // closed one of their sockets.
  bool MakeRoom(size_t limit);

 private:
  struct Socket {
    int descriptor;
    ino_t inode;  // The descriptor's number is reused once the library has closed it.
  };

  std::vector<Socket> open_;
};

}  // namespace berth
