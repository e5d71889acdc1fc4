#pragma once

#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/status.h"
#include "kube/client/connection.h"

namespace berth {

struct ApiRequest {
  std::string method = "GET";
  std::string path;  // With its query, escaped.
  std::string body;
  std::string content_type = "application/json";
  // Both cover the wait for credentials. Nothing is sent once either has ended the request.
  absl::Duration timeout = absl::Seconds(60);
  std::stop_token stop;
  // If set, a 200's body is given to it a line at a time as it arrives. False ends the request.
  std::function<bool(std::string_view line)> on_line;
};

struct ApiReply {
  int code = 0;
  std::string body;
  absl::Duration retry_after;
};

// The seam between Berth and an API server. Thread-safe.
class Transport {
 public:
  virtual ~Transport() = default;
  // One exchange. An error means that no whole reply came, so a write may or may not have happened.
  virtual absl::StatusOr<ApiReply> Send(const ApiRequest& request) = 0;
};

// Fails if the credentials cannot be had, but does not contact the server.
absl::StatusOr<std::unique_ptr<Transport>> Connect(Connection connection);

}  // namespace berth
