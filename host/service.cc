#include "host/service.h"

#include "base/text.h"
#include "engine/yaml_message.h"
#include "host/bound_queue.h"
#include "host/circuit_breaker.h"
#include "host/plugin_client.h"
#include "host/service_request.h"
#include "proto/config.pb.h"

namespace berth {
namespace {

constexpr absl::Duration kDefaultCallTimeout = absl::Milliseconds(500);
// kube-scheduler gives up on Berth's own answer after 30 s.
constexpr absl::Duration kMaxCallTimeout = absl::Seconds(20);
constexpr size_t kMaxRefusal = 256;

// What one call is about, copied from the cluster.
struct CallInput {
  Pod pod;
  std::vector<NodeCopy> nodes;
};

NodeResults Decode(const v1::EvaluateResponse& response, const CallInput& input) {
  if (std::cmp_not_equal(response.results_size(), input.nodes.size()))
    return Invalid("it gave {} results for {} nodes", response.results_size(), input.nodes.size());
  NodeResults results(absl::in_place);
  auto node = input.nodes.begin();
  for (const v1::EvaluateResponse::Result& result : response.results()) {
    if (result.score() < 0 || result.score() > kMaxScore)
      return Invalid("score {} is not from 0 to {}", result.score(), kMaxScore);
    (*results)[(node++)->node->name()] = {
        result.score(), Printable(Prefix(result.refusal(), kMaxRefusal)), result.resolvable()};
  }
  return results;
}

bool IsUnreachable(const grpc::Status& status) {
  return status.error_code() == grpc::DEADLINE_EXCEEDED || status.error_code() == grpc::UNAVAILABLE;
}

class ServicePlugin final : public RemotePlugin {
 public:
  ServicePlugin(v1::EvaluateRequest head, std::string address, absl::Duration timeout)
      : head_(std::move(head)), address_(std::move(address)), timeout_(timeout) {}

  PreparedCall PrepareCall(const Pod& pod, NodeSpan nodes,
                           const ClusterView& cluster) const override {
    return [this, all = CallInput{pod, CopyNodes(nodes, cluster)}](const auto& wanted) {
      auto input = std::make_shared<CallInput>(all);
      std::erase_if(input->nodes, [&](const NodeCopy& copy) { return !wanted(copy.node->name()); });
      return input->nodes.empty() ? NodeResults(absl::in_place) : Evaluate(input);
    };
  }

  void OnBound(const PodPtr& pod, const Symbol& node) const override { bound_.Add(pod, node); }

 private:
  absl::Status SendBound(const Pod& pod, const Symbol& node, const std::stop_token& stop) const {
    v1::BoundRequest request;
    request.set_plugin(head_.plugin());
    *request.mutable_args() = head_.args();
    EncodePod(pod, *request.mutable_pod());
    request.set_node(node.str());
    const grpc::Status status = client_.Bound(request, timeout_, stop);
    // The method is optional.
    return status.ok() || status.error_code() == grpc::UNIMPLEMENTED ? absl::OkStatus()
                                                                     : FaultOf(status);
  }

  absl::Status FaultOf(const grpc::Status& status) const {
    if (!IsUnreachable(status))
      return Invalid("{} answered with an error: {}", address_, Quoted(status.error_message()));
    return absl::UnavailableError(
        status.error_code() == grpc::UNAVAILABLE
            ? fmt::format("{} cannot be reached", address_)
            : fmt::format("{} did not answer within {}", address_, absl::FormatDuration(timeout_)));
  }

  NodeResults Evaluate(const std::shared_ptr<const CallInput>& input) const {
    const CircuitBreaker::Probe probe = [this, input](const std::stop_token& stop) {
      v1::EvaluateResponse unused;
      return !IsUnreachable(Call(*input, unused, stop));
    };
    BERTH_RETURN_IF_ERROR(breaker_.Admit(probe));
    v1::EvaluateResponse response;
    const grpc::Status status = Call(*input, response, {});
    if (status.ok()) return Decode(response, *input);
    absl::Status fault = FaultOf(status);
    if (IsUnreachable(status)) breaker_.Trip(fault, probe);
    return fault;
  }

  grpc::Status Call(const CallInput& input, v1::EvaluateResponse& response,
                    const std::stop_token& stop) const {
    google::protobuf::Arena arena;
    auto& request = *google::protobuf::Arena::CreateMessage<v1::EvaluateRequest>(&arena);
    request = head_;
    EncodePod(input.pod, *request.mutable_pod());
    for (const NodeCopy& node : input.nodes) EncodeNode(node, *request.add_nodes());
    return client_.Evaluate(request, response, timeout_, stop);
  }

  const v1::EvaluateRequest head_;
  const std::string address_;
  const absl::Duration timeout_;
  mutable PluginClient client_{address_};
  mutable CircuitBreaker breaker_;
  mutable BoundQueue bound_{head_.plugin(), std::bind_front(&ServicePlugin::SendBound, this)};
};

}  // namespace

absl::StatusOr<PluginType> ServiceType(const v1::PluginConfig& config) {
  const std::string& address = config.grpc().address();
  const size_t colon = address.rfind(':');
  const int64_t port =
      colon != std::string::npos ? ParseInt(address.substr(colon + 1)).value_or(0) : 0;
  const bool is_host_and_port =
      address.find('/') == std::string::npos && port > 0 && port <= UINT16_MAX;
  if (!is_host_and_port && (!address.starts_with("unix:") || address == "unix:"))
    return Invalid("grpc.address: must be HOST:PORT or unix:PATH, not {}", Quoted(address));
  const absl::Duration timeout =
      config.grpc().has_timeout() ? DurationOf(config.grpc().timeout()) : kDefaultCallTimeout;
  if (timeout <= absl::ZeroDuration() || timeout > kMaxCallTimeout)
    return Invalid("grpc.timeout: must be above 0 and at most {}",
                   absl::FormatDuration(kMaxCallTimeout));
  using google::protobuf::Message;
  return PluginType{.default_args = []() -> const Message& {
                      return google::protobuf::Struct::default_instance();
                    },
                    .create =
                        [name = config.name(), address, timeout](const Message* args) {
                          v1::EvaluateRequest head;
                          head.set_plugin(name);
                          if (args != nullptr) head.mutable_args()->CheckTypeAndMergeFrom(*args);
                          return std::unique_ptr<Plugin>(
                              std::make_unique<ServicePlugin>(std::move(head), address, timeout));
                        }};
}

}  // namespace berth
