#include "host/service.h"

#include "base/text.h"
#include "engine/yaml_message.h"
#include "host/circuit_breaker.h"
#include "host/plugin_client.h"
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
  std::vector<std::pair<NodePtr, Resources>> nodes;
};

void Copy(const Labels& labels, google::protobuf::Map<std::string, std::string>* to) {
  for (const auto& [key, value] : labels) (*to)[key.str()] = value.str();
}

void Copy(const Resources& amounts, google::protobuf::Map<std::string, int64_t>* to) {
  amounts.ForEach([&](const Symbol& name, int64_t amount) { (*to)[name.str()] = amount; });
}

void Encode(const CallInput& input, v1::EvaluateRequest& request) {
  v1::EvaluateRequest::Pod& pod = *request.mutable_pod();
  pod.set_namespace_(input.pod.key.ns.str());
  pod.set_name(input.pod.key.name.str());
  pod.set_priority(input.pod.priority);
  Copy(input.pod.labels, pod.mutable_labels());
  Copy(input.pod.annotations, pod.mutable_annotations());
  Copy(input.pod.request.total, pod.mutable_requests());
  for (const auto& [known, requested] : input.nodes) {
    v1::EvaluateRequest::Node& node = *request.add_nodes();
    node.set_name(known->name().str());
    Copy(known->labels, node.mutable_labels());
    Copy(known->annotations, node.mutable_annotations());
    Copy(known->allocatable, node.mutable_allocatable());
    Copy(requested, node.mutable_requested());
  }
}

NodeResults Decode(const v1::EvaluateResponse& response, const CallInput& input) {
  if (std::cmp_not_equal(response.results_size(), input.nodes.size()))
    return Invalid("it gave {} results for {} nodes", response.results_size(), input.nodes.size());
  NodeResults results(absl::in_place);
  auto node = input.nodes.begin();
  for (const v1::EvaluateResponse::Result& result : response.results()) {
    if (result.score() < 0 || result.score() > kMaxScore)
      return Invalid("score {} is not from 0 to {}", result.score(), kMaxScore);
    (*results)[(node++)->first->name()] = {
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

  PreparedCall PrepareCall(const Pod& pod, NodeSpan nodes) const override {
    auto input = std::make_shared<CallInput>(CallInput{pod});
    input->nodes.reserve(nodes.size());
    for (const NodeInfo* node : nodes)
      input->nodes.emplace_back(node->shared_node(), node->requested());
    return [this, input] { return Evaluate(input); };
  }

 private:
  NodeResults Evaluate(const std::shared_ptr<const CallInput>& input) const {
    const CircuitBreaker::Probe probe = [this, input](const std::stop_token& stop) {
      v1::EvaluateResponse unused;
      return !IsUnreachable(Call(*input, unused, stop));
    };
    BERTH_RETURN_IF_ERROR(breaker_.Admit(probe));
    v1::EvaluateResponse response;
    const grpc::Status status = Call(*input, response, {});
    if (status.ok()) return Decode(response, *input);
    if (!IsUnreachable(status))
      return Invalid("{} answered with an error: {}", address_, Quoted(status.error_message()));
    absl::Status fault = absl::UnavailableError(
        status.error_code() == grpc::UNAVAILABLE
            ? fmt::format("{} cannot be reached", address_)
            : fmt::format("{} did not answer within {}", address_, absl::FormatDuration(timeout_)));
    breaker_.Trip(fault, probe);
    return fault;
  }

  grpc::Status Call(const CallInput& input, v1::EvaluateResponse& response,
                    const std::stop_token& stop) const {
    google::protobuf::Arena arena;
    auto& request = *google::protobuf::Arena::CreateMessage<v1::EvaluateRequest>(&arena);
    request = head_;
    Encode(input, request);
    return client_.Evaluate(request, response, timeout_, stop);
  }

  const v1::EvaluateRequest head_;
  const std::string address_;
  const absl::Duration timeout_;
  mutable PluginClient client_{address_};
  mutable CircuitBreaker breaker_;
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
