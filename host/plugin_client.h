#pragma once

#include <absl/time/time.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "proto/plugin.grpc.pb.h"

namespace berth {

// Calls one plugin service. A call returns soon after its timeout, even if the service has stopped
// reading. Thread-safe.
class PluginClient {
 public:
  explicit PluginClient(std::string address) : address_(std::move(address)) {}

  grpc::Status Evaluate(const v1::EvaluateRequest& request, v1::EvaluateResponse& response,
                        absl::Duration timeout, const std::stop_token& stop);
  grpc::Status Bound(const v1::BoundRequest& request, absl::Duration timeout,
                     const std::stop_token& stop);

 private:
  // Shared with the calls that were abandoned, which may outlive the client.
  struct Connection {
    std::unique_ptr<v1::Plugin::Stub> stub;
    std::atomic<int> abandoned_calls = 0;
  };

  template <typename Response>
  struct PendingCall;

  // `start` is the stub's asynchronous method.
  template <typename Start, typename Request, typename Response>
  grpc::Status Call(Start start, const Request& request, Response& response, absl::Duration timeout,
                    const std::stop_token& stop);

  const std::string address_;
  std::once_flag connected_;
  const std::shared_ptr<Connection> connection_ = std::make_shared<Connection>();
};

}  // namespace berth
