#include "host/plugin_client.h"

#include <grpcpp/completion_queue.h>
#include <grpcpp/create_channel.h>

#include <functional>
#include <thread>

#include "base/clock.h"

namespace berth {
namespace {

// How often a wait looks at its stop token, and how long gRPC gets to end a call that is overdue.
constexpr absl::Duration kCallPollInterval = absl::Milliseconds(100);

std::chrono::system_clock::time_point DeadlineIn(absl::Duration time) {
  return std::chrono::system_clock::now() + absl::ToChronoMicroseconds(time);
}

std::unique_ptr<v1::Plugin::Stub> NewPluginStub(const std::string& address) {
  grpc::ChannelArguments options;
  options.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  options.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 250);
  options.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
  options.SetMaxReceiveMessageSize(64 << 20);
  return v1::Plugin::NewStub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), options));
}

}  // namespace

// All that gRPC refers to until a call ends.
template <typename Response>
struct PluginClient::PendingCall {
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::ClientAsyncResponseReader<Response>> reader;
  Response response;
  grpc::Status status;

  bool EndsWithin(absl::Duration time) {
    void* tag = nullptr;
    bool ok = false;
    return queue.AsyncNext(&tag, &ok, DeadlineIn(time)) == grpc::CompletionQueue::GOT_EVENT;
  }
};

template <typename Start, typename Request, typename Response>
grpc::Status PluginClient::Call(Start start, const Request& request, Response& response,
                                absl::Duration timeout, const std::stop_token& stop) {
  // Connect at the first call, so that gRPC's threads inherit the running server's signal mask.
  std::call_once(connected_, [&] { connection_->stub = NewPluginStub(address_); });
  // It would only queue behind the write that is blocked.
  if (connection_->abandoned_calls > 0) return {grpc::DEADLINE_EXCEEDED, ""};

  const absl::Time give_up = SteadyNow() + timeout + kCallPollInterval;
  auto call = std::make_unique<PendingCall<Response>>();
  call->context.set_deadline(DeadlineIn(timeout));
  call->reader = std::invoke(start, *connection_->stub, &call->context, request, &call->queue);
  call->reader->Finish(&call->response, &call->status, call.get());
  while (!stop.stop_requested() && SteadyNow() < give_up) {
    if (!call->EndsWithin(std::min(kCallPollInterval, give_up - SteadyNow()))) continue;
    response = std::move(call->response);
    return call->status;
  }

  // Neither a deadline nor cancelling ends a call while its write to the socket is blocked, which
  // lasts until the service reads again or dies. Another thread waits for that.
  call->context.TryCancel();
  ++connection_->abandoned_calls;
  std::thread([connection = connection_, abandoned = std::move(call)] {
    while (!abandoned->EndsWithin(absl::Hours(1))) {
    }
    --connection->abandoned_calls;
  }).detach();
  return {grpc::DEADLINE_EXCEEDED, ""};
}

grpc::Status PluginClient::Evaluate(const v1::EvaluateRequest& request,
                                    v1::EvaluateResponse& response, absl::Duration timeout,
                                    const std::stop_token& stop) {
  return Call(&v1::Plugin::Stub::AsyncEvaluate, request, response, timeout, stop);
}

grpc::Status PluginClient::Bound(const v1::BoundRequest& request, absl::Duration timeout,
                                 const std::stop_token& stop) {
  v1::BoundResponse response;
  return Call(&v1::Plugin::Stub::AsyncBound, request, response, timeout, stop);
}

}  // namespace berth
