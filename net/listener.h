#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "net/address.h"

namespace berth {

// Accepts TCP connections on a thread of its own, and no more than one port's share of them.
class Listener {
 public:
  struct Host {
    // Says whether one more connection is within `limit`. If not, callers wait in the backlog.
    std::function<bool(size_t limit)> make_room;
    // Owns the socket, which does not block. False asks for a pause before the next.
    std::function<bool(int socket)> take;
  };

  static absl::StatusOr<std::unique_ptr<Listener>> Start(const Address& address, Host host);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // With the port that was chosen.
  const Address& address() const { return address_; }

 private:
  Listener(int socket, Address address, Host host);
  void AcceptUntil(const std::stop_token& stop) const;

  const int socket_;
  const Address address_;
  const Host host_;
  std::jthread acceptor_;
};

}  // namespace berth
