#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/address.h"
#include "net/tls.h"

namespace berth {

struct HttpReply {
  int code = 200;
  std::string body;
  // With the charset, httplib does not compress it.
  std::string content_type = "application/json; charset=utf-8";
};

inline HttpReply TextReply(int code, std::string body) {
  return {code, std::move(body), "text/plain; version=0.0.4; charset=utf-8"};
}

// {"Error": TEXT}, the form in which kube-scheduler reads an extender's errors.
std::string ErrorBody(std::string_view error);

struct HttpRoute {
  std::string method;  // GET or POST.
  std::string path;
  std::function<HttpReply(std::string_view body)> handle;
};

// /metrics, /livez and /readyz.
std::vector<HttpRoute> MonitoringRoutes(std::function<std::string()> metrics,
                                        std::function<absl::Status()> ready,
                                        std::function<absl::Status()> alive = absl::OkStatus);

// A POST whose failure is a 400 if the body is at fault, and otherwise a 503.
HttpRoute WebhookRoute(std::string path,
                       std::function<absl::StatusOr<std::string>(std::string_view body)> answer);

// Serves routes with a thread for each connection, so that a slow call delays no other.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(const Address& address,
                                                           std::vector<HttpRoute> routes,
                                                           std::optional<TlsFiles> tls = {});
  // Finishes the requests under way, and takes no more.
  virtual ~HttpServer() = default;

  virtual const Address& address() const = 0;
};

}  // namespace berth
