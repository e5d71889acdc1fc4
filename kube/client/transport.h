#pragma once

#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <span>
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
  std::string accept = "application/json";
  // Asks for protobuf, and gives the reply as JSON whichever comes. Only for the kinds of
  // protobuf.h.
  bool prefers_protobuf = false;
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

// Requests that follow one another, each decided by the reply to the last.
class RequestLoop {
 public:
  virtual ~RequestLoop() = default;
  // After a 401 it is called again, with no reply between.
  virtual ApiRequest NextRequest() = 0;
  // Returns how long to wait before the next.
  virtual absl::Duration OnReply(absl::StatusOr<ApiReply> reply) = 0;
};

// HTTP to one API server, below Client and Informers. Thread-safe.
class Transport {
 public:
  virtual ~Transport() = default;
  // One exchange. An error means that no whole reply came, so a write may or may not have happened.
  virtual absl::StatusOr<ApiReply> Send(const ApiRequest& request) = 0;
  // Runs the loops side by side on the calling thread, until `stop`. They share one connection if
  // the server speaks HTTP/2.
  virtual void Run(std::span<RequestLoop* const> loops, const std::stop_token& stop) = 0;
};

// Fails if the credentials cannot be had, but does not contact the server.
absl::StatusOr<std::unique_ptr<Transport>> Connect(Connection connection);

}  // namespace berth
