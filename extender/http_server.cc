#include "extender/http_server.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <system_error>
#include <thread>

#include "base/clock.h"
#include "base/text.h"
#include "extender/http_connection.h"
#include "extender/limits.h"
#include "extender/wire.h"

namespace berth {
namespace {

// httplib tells a handler nothing of the stream that it serves.
thread_local HttpConnection* this_connection = nullptr;

// The other ports, and the calls to the API server, need descriptors too.
size_t CountPlaces() {
  rlimit files{.rlim_cur = RLIM_INFINITY};
  ::getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<size_t>(files.rlim_cur / 4, 1, limits::kConnections);
}

void SetReply(HttpReply reply, httplib::Response& response) {
  response.status = reply.code;
  response.body = std::move(reply.body);
  response.set_header("Content-Type", reply.content_type);
}

// Runs between the headers and the body.
void Admit(httplib::Request& request, HttpConnection& connection) {
  connection.BeginBody();
  if (request.has_header("Content-Encoding") &&
      request.get_header_value("Content-Encoding") != "identity") {
    connection.Reject(415, "compressed bodies are not accepted");
  }
  // A web page could otherwise have its reader's browser bind pods through loopback.
  if (request.method == "POST" && request.has_header("Origin"))
    connection.Reject(403, "calls from a web page are not accepted");
  if (!request.has_header("Content-Length")) request.set_header("Content-Length", "0");
  const int64_t length = ParseInt(request.get_header_value("Content-Length")).value_or(-1);
  if (length < 0) connection.Reject(400, "Content-Length is not a number of bytes");
  if (std::cmp_greater(length, limits::kBodyBytes)) connection.Reject(413, BodyTooLarge());
  // These would have httplib parse a form, or compress the reply. curl -d sends the first.
  request.headers.erase("Content-Type");
  request.headers.erase("Accept-Encoding");
}

// httplib parses and routes. Its accept loop and thread pool are not used.
class ThreadedServer final : public HttpServer, httplib::Server {
 public:
  ThreadedServer(std::vector<HttpRoute> routes, std::unique_ptr<TlsContext> tls)
      : routes_(std::move(routes)), tls_(std::move(tls)) {
    for (const HttpRoute& route : routes_) {
      const Handler handler = [&route](const httplib::Request& request,
                                       httplib::Response& response) {
        if (this_connection->BeginWork(request.body.size()))
          SetReply(route.handle(request.body), response);
      };
      route.method == "GET" ? Get(route.path, handler) : Post(route.path, handler);
    }
    set_error_handler(Handler([](const httplib::Request&, httplib::Response& response) {
      if (response.body.empty())
        SetReply({response.status, wire::EncodeError("not a well-formed HTTP request")}, response);
      response.set_header("Connection", "close");
    }));
    set_post_routing_handler([](const httplib::Request&, httplib::Response& response) {
      response.headers.erase("Keep-Alive");  // It would state httplib's limits, not ours.
    });
    set_tcp_nodelay(true);
    // httplib's default would let a second Berth share the port.
    set_socket_options([](socket_t socket) {
      const int on = 1;
      ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
  }

  ~ThreadedServer() override {
    ::eventfd_write(stopping_, 1);
    if (acceptor_.joinable()) acceptor_.join();
    if (svr_sock_ != INVALID_SOCKET) ::close(svr_sock_);
    workers_.clear();
    ::close(stopping_);
  }

  absl::Status Listen(const Address& address) {
    address_ = address;
    errno = 0;
    if (address.port == 0) address_.port = bind_to_any_port(address.host);
    if (address_.port < 0 || (address.port != 0 && !bind_to_port(address.host, address.port))) {
      return Invalid("cannot listen on {}: {}", address.ToString(),
                     errno != 0 ? std::generic_category().message(errno) : "no such host");
    }
    ::listen(svr_sock_, SOMAXCONN);  // httplib's backlog of 5 drops binds in a burst.
    acceptor_ = std::thread([this] { AcceptUntilStopped(); });
    return absl::OkStatus();
  }

  const Address& address() const override { return address_; }

 private:
  struct Worker {
    std::atomic<bool> done = false;
    std::jthread thread;
  };

  // Before the body is read, which for no route would be wasted memory.
  void CheckRoute(const httplib::Request& request, HttpConnection& connection) const {
    const auto route = std::ranges::find(routes_, request.path, &HttpRoute::path);
    if (route == routes_.end()) {
      std::vector<std::string> valid(routes_.size());
      std::ranges::transform(routes_, valid.begin(), &HttpRoute::path);
      connection.Reject(404, UnknownName("path", request.path, valid));
    } else if (route->method != (request.method == "HEAD" ? "GET" : request.method)) {
      connection.Reject(405, "use " + route->method);
    }
  }

  void AcceptUntilStopped() {
    std::array<pollfd, 2> watched{{{svr_sock_, POLLIN, 0}, {stopping_, POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), -1) < 0 || watched[1].revents == 0) {
      if (watched[0].revents == 0) continue;
      workers_.remove_if([](const Worker& worker) { return worker.done.load(); });
      // At a limit, ours or the system's, new callers wait in the backlog.
      if (!crowd_.MakeRoom(CountPlaces()) || !Accept()) SleepFor(absl::Milliseconds(10), {});
    }
  }

  bool Accept() {
    const int socket = ::accept4(svr_sock_, nullptr, nullptr, SOCK_CLOEXEC);
    if (socket < 0) return false;
    auto connection = std::make_unique<HttpConnection>(socket, stopping_,
                                                       tls_ ? tls_->NewSession() : nullptr, crowd_);
    Worker& worker = workers_.emplace_back();
    try {
      worker.thread = std::jthread([this, &worker, connection = std::move(connection)]() mutable {
        Converse(*connection);
        connection.reset();
        worker.done = true;
      });
    } catch (const std::system_error&) {  // The system allows no more threads.
      workers_.pop_back();
      return false;
    }
    return true;
  }

  void Converse(HttpConnection& connection) {
    this_connection = &connection;
    for (bool last = false; !last && connection.BeginRequest();) {
      process_request(connection, /*close_connection=*/false, last, [&](httplib::Request& request) {
        CheckRoute(request, connection);
        Admit(request, connection);
      });
      last |= !connection.EndRequest();
    }
  }

  const std::vector<HttpRoute> routes_;
  const std::unique_ptr<TlsContext> tls_;
  const int stopping_ = ::eventfd(0, EFD_CLOEXEC);
  Address address_;
  Crowd crowd_;
  std::thread acceptor_;
  std::list<Worker> workers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Address& address,
                                                              std::vector<HttpRoute> routes,
                                                              std::optional<TlsFiles> tls) {
  std::unique_ptr<TlsContext> context;
  if (tls) {
    ASSIGN_OR_RETURN(context, TlsContext::Open(*std::move(tls)));
  }
  auto server = std::make_unique<ThreadedServer>(std::move(routes), std::move(context));
  RETURN_IF_ERROR(server->Listen(address));
  return server;
}

}  // namespace berth
