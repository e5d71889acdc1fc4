#include "extender/http_server.h"

#include <poll.h>
#include <sys/eventfd.h>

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
  if (!request.has_header("Content-Length")) request.set_header("Content-Length", "0");
  const int64_t length = ParseInt(request.get_header_value("Content-Length")).value_or(-1);
  if (length < 0) connection.Reject(400, "Content-Length is not a number of bytes");
  if (std::cmp_greater(length, limits::kBodyBytes)) connection.Reject(413, BodyTooLarge());
  // These would have httplib parse a form, or compress or slice the reply. curl -d sends the first.
  request.headers.erase("Content-Type");
  request.headers.erase("Accept-Encoding");
  request.ranges.clear();
}

// httplib parses and routes. Its accept loop and thread pool are not used.
class ThreadedServer final : public HttpServer, httplib::Server {
 public:
  ThreadedServer(std::vector<HttpRoute> routes, std::unique_ptr<TlsContext> tls)
      : routes_(std::move(routes)), tls_(std::move(tls)) {
    for (const HttpRoute& route : routes_) {
      const Handler handler = [&route](const httplib::Request& request,
                                       httplib::Response& response) {
        SetReply(request.body.size() > limits::kBodyBytes
                     ? HttpReply{413, wire::EncodeError(BodyTooLarge())}
                     : route.handle(request.body),
                 response);
      };
      route.method == "GET" ? Get(route.path, handler) : Post(route.path, handler);
    }
    set_error_handler(Handler([this](const httplib::Request& request, httplib::Response& response) {
      if (response.body.empty()) SetReply(Explain(request, response.status), response);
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

  HttpReply Explain(const httplib::Request& request, int code) const {
    if (code != 404) return {code, wire::EncodeError("not a well-formed HTTP request")};
    std::vector<std::string> valid;
    for (const HttpRoute& route : routes_) {
      if (route.path == request.path) return {405, wire::EncodeError("use " + route.method)};
      valid.push_back(route.path);
    }
    return {code, wire::EncodeError(UnknownName("path", request.path, valid))};
  }

  void AcceptUntilStopped() {
    std::array<pollfd, 2> watched{{{svr_sock_, POLLIN, 0}, {stopping_, POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), -1) < 0 || watched[1].revents == 0) {
      if (watched[0].revents == 0) continue;
      workers_.remove_if([](const Worker& worker) { return worker.done.load(); });
      // At a limit, ours or the system's, new callers wait in the backlog.
      const int socket = workers_.size() < limits::kConnections
                             ? ::accept4(svr_sock_, nullptr, nullptr, SOCK_CLOEXEC)
                             : -1;
      if (socket < 0) {
        SleepFor(absl::Milliseconds(10), {});
        continue;
      }
      Worker& worker = workers_.emplace_back();
      worker.thread = std::jthread([this, socket, &worker] {
        Converse(socket);
        worker.done = true;
      });
    }
  }

  void Converse(int socket) {
    HttpConnection connection(socket, stopping_, tls_ ? tls_->NewSession() : nullptr);
    for (bool last = false; !last && connection.BeginRequest();) {
      process_request(connection, /*close_connection=*/false, last,
                      [&](httplib::Request& request) { Admit(request, connection); });
      last |= !connection.EndRequest();
    }
  }

  const std::vector<HttpRoute> routes_;
  const std::unique_ptr<TlsContext> tls_;
  const int stopping_ = ::eventfd(0, EFD_CLOEXEC);
  Address address_;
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
