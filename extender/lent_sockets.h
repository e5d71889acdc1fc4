#pragma once

#include <sys/types.h>

#include <vector>

namespace berth {

// Counts the sockets that were given to a library which closes them without a word.
class LentSockets {
 public:
  // Call it before the library has the socket.
  void Add(int socket);
  // If all `places` are taken, hangs up on the quietest peers, and is false until the library has
  // closed one of their sockets.
  bool MakeRoom(size_t places);

 private:
  struct Loan {
    int descriptor;
    ino_t inode;  // The descriptor's number is reused once the library has closed it.
  };

  std::vector<Loan> open_;
};

}  // namespace berth
