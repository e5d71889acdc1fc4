#include "net/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/clock.h"
#include "net/limits.h"

namespace berth {
namespace {

// The other ports, and the calls to the API server, need descriptors too.
size_t ConnectionLimit() {
  rlimit files{.rlim_cur = RLIM_INFINITY};
  ::getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<size_t>(files.rlim_cur / 4, 1, limits::kConnections);
}

absl::StatusOr<int> ListenAt(const addrinfo& place) {
  const int socket = ::socket(place.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket < 0) return Invalid("{}", std::generic_category().message(errno));
  const auto set = [socket](int level, int option, int value) {
    ::setsockopt(socket, level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  set(IPPROTO_TCP, TCP_NODELAY, 1);  // Accepted sockets inherit it.
  if (place.ai_family == AF_INET6) set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(socket, place.ai_addr, place.ai_addrlen) == 0 && ::listen(socket, SOMAXCONN) == 0)
    return socket;
  const int error = errno;
  ::close(socket);
  return Invalid("{}", std::generic_category().message(error));
}

// Of a name's addresses, takes the first that can be had.
absl::StatusOr<int> ListenOn(const Address& address) {
  if (address.host == "0.0.0.0") {  // Every interface has IPv6 too, as in Kubernetes' own programs.
    if (absl::StatusOr<int> both = ListenOn({"::", address.port}); both.ok()) return both;
  }
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const std::string port = std::to_string(address.port);
  if (::getaddrinfo(address.host.c_str(), port.c_str(), &wanted, &found) != 0)
    return Invalid("no such host");
  absl::StatusOr<int> socket;
  for (const addrinfo* place = found; place != nullptr && !socket.ok(); place = place->ai_next)
    socket = ListenAt(*place);
  ::freeaddrinfo(found);
  return socket;
}

int PortOf(int socket) {
  sockaddr_in6 bound{};  // An IPv4 address is shorter, and has its port in the same place.
  socklen_t length = sizeof bound;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&bound), &length);
  return ntohs(bound.sin6_port);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Start(const Address& address, Host host) {
  BERTH_ASSIGN_OR_RETURN(const int socket,
                         Within("cannot listen on " + address.ToString(), ListenOn(address)));
  return std::unique_ptr<Listener>(
      new Listener(socket, {address.host, PortOf(socket)}, std::move(host)));
}

Listener::Listener(int socket, Address address, Host host)
    : socket_(socket),
      address_(std::move(address)),
      host_(std::move(host)),
      acceptor_([this](const std::stop_token& stop) { AcceptUntil(stop); }) {}

Listener::~Listener() {
  acceptor_.request_stop();
  ::shutdown(socket_, SHUT_RDWR);  // Ends the poll.
  acceptor_.join();
  ::close(socket_);
}

void Listener::AcceptUntil(const std::stop_token& stop) const {
  const auto accept = [this] {
    const int socket = ::accept4(socket_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    return socket >= 0 && host_.take(socket);
  };
  while (!stop.stop_requested()) {
    pollfd watched{socket_, POLLIN, 0};
    if (::poll(&watched, 1, -1) < 0 || stop.stop_requested()) continue;
    // A limit may be ours or the system's, and either passes.
    if (!host_.make_room(ConnectionLimit()) || !accept()) SleepFor(absl::Milliseconds(10), stop);
  }
}

}  // namespace berth
