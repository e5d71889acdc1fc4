#include "net/http_server.h"

#include <algorithm>

#include "base/text.h"
#include "net/http_connection.h"
#include "net/limits.h"
#include "net/tcp_server.h"

namespace berth {
namespace {

// httplib does not pass the stream to a handler.
thread_local HttpConnection* this_connection = nullptr;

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
  // The names of 5,000 nodes fit, and are then not copied again and again as the body grows.
  request.body.reserve(std::clamp<int64_t>(length, 0, 128 << 10));
  // These would have httplib parse a form, or compress the reply. curl -d sends the first.
  request.headers.erase("Content-Type");
  request.headers.erase("Accept-Encoding");
}

// httplib parses and routes. Its accept loop and thread pool are not used.
class ThreadedServer final : public HttpServer, httplib::Server {
 public:
  explicit ThreadedServer(std::vector<HttpRoute> routes) : routes_(std::move(routes)) {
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
        SetReply({response.status, ErrorBody("not a well-formed HTTP request")}, response);
      response.set_header("Connection", "close");
    }));
    set_post_routing_handler([](const httplib::Request&, httplib::Response& response) {
      response.headers.erase("Keep-Alive");  // It would state httplib's limits, not ours.
    });
  }

  absl::Status Listen(const Address& address, std::optional<TlsFiles> tls) {
    BERTH_ASSIGN_OR_RETURN(
        tcp_, TcpServer::Start(address, {.tls = std::move(tls),
                                         .serve = [this](PeerSocket& peer) { Serve(peer); }}));
    return absl::OkStatus();
  }

  const Address& address() const override { return tcp_->address(); }

 private:
  // Runs before the body is read, so that a request for no route takes no memory.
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

  void Serve(PeerSocket& peer) {
    HttpConnection connection(peer);
    this_connection = &connection;
    for (bool last = false; !last && connection.BeginRequest();) {
      process_request(connection, /*close_connection=*/false, last, [&](httplib::Request& request) {
        CheckRoute(request, connection);
        Admit(request, connection);
      });
      last |= !connection.EndRequest();
    }
    this_connection = nullptr;
  }

  const std::vector<HttpRoute> routes_;
  std::unique_ptr<TcpServer> tcp_;
};

}  // namespace

std::string ErrorBody(std::string_view error) { return R"({"Error":)" + JsonString(error) + '}'; }

std::vector<HttpRoute> MonitoringRoutes(std::function<std::string()> metrics,
                                        std::function<absl::Status()> ready,
                                        std::function<absl::Status()> alive) {
  const auto render = [metrics = std::move(metrics)](std::string_view) {
    return TextReply(200, metrics());
  };
  const auto route = [](std::function<absl::Status()> check) {
    return [check = std::move(check)](std::string_view) {
      const absl::Status status = check();
      return status.ok() ? TextReply(200, "ok\n") : TextReply(503, Message(status) + '\n');
    };
  };
  return {{"GET", "/metrics", render},
          {"GET", "/livez", route(std::move(alive))},
          {"GET", "/readyz", route(std::move(ready))}};
}

HttpRoute WebhookRoute(std::string path,
                       std::function<absl::StatusOr<std::string>(std::string_view body)> answer) {
  return {"POST", std::move(path),
          [answer = std::move(answer)](std::string_view body) -> HttpReply {
            absl::StatusOr<std::string> reply = answer(body);
            if (reply.ok()) return {200, *std::move(reply)};
            return {absl::IsInvalidArgument(reply.status()) ? 400 : 503,
                    ErrorBody(Message(reply.status()))};
          }};
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const Address& address,
                                                              std::vector<HttpRoute> routes,
                                                              std::optional<TlsFiles> tls) {
  auto server = std::make_unique<ThreadedServer>(std::move(routes));
  BERTH_RETURN_IF_ERROR(server->Listen(address, std::move(tls)));
  return server;
}

}  // namespace berth
