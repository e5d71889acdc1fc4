#include "extender/grpc_server.h"

#include <google/protobuf/util/json_util.h>
#include <grpc/health/v1/health.pb.h>
#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <thread>

#include "base/log.h"
#include "extender/grpc_tls.h"
#include "extender/limits.h"
#include "kube/decode/kinds.h"
#include "proto/extender.grpc.pb.h"

namespace berth {
namespace {

template <typename T>
absl::StatusOr<std::shared_ptr<const T>> DecodeStruct(const google::protobuf::Struct& object) {
  std::string json;
  if (object.fields().empty()) return Invalid("must be set");
  if (!google::protobuf::util::MessageToJsonString(object, &json).ok()) {
    return Invalid("cannot be written as JSON");
  }
  JsonDocument document;
  ASSIGN_OR_RETURN(const Field root, document.Parse(json));
  std::shared_ptr<const T> decoded = Decode<T>(root);
  RETURN_IF_ERROR(document.status());
  return decoded;
}

template <typename Request>
absl::StatusOr<Offer> OfferOf(const Request& request) {
  Offer offer{.node_names = {request.node_names().begin(), request.node_names().end()},
              .every_node = request.node_names().empty() && request.nodes().empty()};
  ASSIGN_OR_RETURN(offer.pod, Within("pod", DecodeStruct<Pod>(request.pod())));
  for (const google::protobuf::Struct& object : request.nodes()) {
    const std::string place = fmt::format("nodes[{}]", offer.nodes.size());
    ASSIGN_OR_RETURN(NodePtr node, Within(place, DecodeStruct<Node>(object)));
    offer.nodes.push_back(std::move(node));
  }
  return offer;
}

class ExtenderRpcs final : public v1::Extender::Service {
 public:
  explicit ExtenderRpcs(ExtenderService& service) : service_(service) {}

  // Turns new calls away, and waits for those under way.
  void Drain() {
    draining_ = true;
    for (int count = in_flight_; count > 0; count = in_flight_) in_flight_.wait(count);
  }

  grpc::Status Filter(grpc::ServerContext* /*context*/, const v1::FilterRequest* request,
                      v1::FilterResponse* response) override {
    return Answer("filter", [&] {
      ASSIGN_OR_RETURN(const Offer offer, OfferOf(*request));
      ASSIGN_OR_RETURN(const FilterAnswer answer,
                       service_.Filter(offer, {.dry_run = request->dry_run()}));
      for (const Symbol& node : answer.passed) response->add_node_names(node.str());
      for (const auto& [node, reason, resolvable] : answer.failures) {
        auto& failed = resolvable ? *response->mutable_failed_nodes()
                                  : *response->mutable_failed_and_unresolvable_nodes();
        failed[node.str()] = answer.reasons[reason];
      }
      return absl::OkStatus();
    });
  }

  grpc::Status Prioritize(grpc::ServerContext* /*context*/, const v1::PrioritizeRequest* request,
                          v1::PrioritizeResponse* response) override {
    return Answer("prioritize", [&] {
      ASSIGN_OR_RETURN(const Offer offer, OfferOf(*request));
      ASSIGN_OR_RETURN(const PrioritizeAnswer answer, service_.Prioritize(offer));
      for (const auto& [node, score] : answer.scores) {
        v1::PrioritizeResponse::HostScore& entry = *response->add_scores();
        entry.set_host(node.str());
        entry.set_score(static_cast<int32_t>(score));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status Bind(grpc::ServerContext* /*context*/, const v1::BindRequest* request,
                    v1::BindResponse* /*response*/) override {
    return Answer("bind", [&] {
      if (request->pod_name().empty()) return Invalid("pod_name: must be set");
      if (request->pod_namespace().empty()) return Invalid("pod_namespace: must be set");
      if (request->node().empty()) return Invalid("node: must be set");
      return service_.Bind({.pod = {Symbol(request->pod_namespace()), Symbol(request->pod_name())},
                            .uid = Symbol(request->pod_uid()),
                            .node = Symbol(request->node()),
                            .dry_run = request->dry_run()});
    });
  }

  grpc::Status Preempt(grpc::ServerContext* /*context*/, const v1::PreemptRequest* request,
                       v1::PreemptResponse* response) override {
    return Answer("preempt", [&] {
      PreemptCall call;
      ASSIGN_OR_RETURN(call.pod, Within("pod", DecodeStruct<Pod>(request->pod())));
      for (const auto& [node, victims] : request->victims_by_node()) {
        call.candidates.push_back({Symbol(node), std::vector<Symbol>(victims.pod_uids().begin(),
                                                                     victims.pod_uids().end())});
      }
      ASSIGN_OR_RETURN(const std::vector<Candidate> kept, service_.Preempt(call));
      for (const Candidate& candidate : kept) {
        const std::string node = candidate.node.str();
        (*response->mutable_victims_by_node())[node] = request->victims_by_node().at(node);
      }
      return absl::OkStatus();
    });
  }

 private:
  grpc::Status Answer(std::string_view verb, absl::FunctionRef<absl::Status()> call) {
    ++in_flight_;
    const absl::Status status = draining_ ? absl::UnavailableError("Berth is stopping")
                                          : service_.Measure(verb, "grpc", call);
    --in_flight_;
    in_flight_.notify_all();
    // The two share their codes.
    return {static_cast<grpc::StatusCode>(status.code()), Message(status)};
  }

  ExtenderService& service_;
  std::atomic<int> in_flight_ = 0;
  std::atomic<bool> draining_ = false;
};

void SetLimits(grpc::ServerBuilder& builder) {
  const auto milliseconds = [](absl::Duration time) {
    return static_cast<int>(absl::ToInt64Milliseconds(time));
  };
  builder.SetMaxReceiveMessageSize(static_cast<int>(limits::kGrpcMessageBytes));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, limits::kGrpcCalls);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, milliseconds(limits::kIdle));
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, milliseconds(limits::kTransfer));
  // A message is inflated before its size is checked.
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_GZIP, false);
  // Besides a thread for each call, up to two wait for the next.
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(limits::kGrpcCalls + 2).Resize(limits::kHeldBytes));
}

class RunningGrpcServer final : public GrpcServer {
 public:
  explicit RunningGrpcServer(ExtenderService& service) : rpcs_(service) {}

  ~RunningGrpcServer() override {
    health_ = {};
    if (!server_) return;
    server_->GetHealthCheckService()->Shutdown();
    rpcs_.Drain();
    // Time for the last replies to leave. A watch on our health would never end by itself.
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
  }

  absl::Status Listen(const Address& address, const Backend& backend,
                      const std::optional<TlsFiles>& tls) {
    gpr_set_log_function([](gpr_log_func_args* entry) {
      Log(LogLevel::kDebug, "gRPC", {{"message", entry->message}});
    });
    grpc::EnableDefaultHealthCheckService(true);
    grpc::health::v1::HealthCheckRequest::descriptor();  // Links its descriptors in.
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    address_ = address;
    ASSIGN_OR_RETURN(credentials_, OpenGrpcCredentials(tls));
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address.ToString(), credentials_, &address_.port);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    SetLimits(builder);
    builder.RegisterService(&rpcs_);
    server_ = builder.BuildAndStart();
    if (!server_) {
      return Invalid("cannot listen on {}: it is in use, or not an address of this host",
                     address.ToString());
    }
    ReportHealth(backend);
    health_ = std::jthread([this, &backend](const std::stop_token& stop) {
      while (SleepFor(absl::Milliseconds(200), stop)) ReportHealth(backend);
    });
    return absl::OkStatus();
  }

  const Address& address() const override { return address_; }

 private:
  void ReportHealth(const Backend& backend) {
    const bool ready = backend.CheckReady().ok();
    if (std::exchange(reported_, ready) == ready) return;
    for (const char* name : {"", v1::Extender::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(name, ready);
    }
  }

  ExtenderRpcs rpcs_;
  Address address_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::unique_ptr<grpc::Server> server_;
  std::optional<bool> reported_;
  std::jthread health_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const Address& address,
                                                              ExtenderService& service,
                                                              const Backend& backend,
                                                              const std::optional<TlsFiles>& tls) {
  auto server = std::make_unique<RunningGrpcServer>(service);
  RETURN_IF_ERROR(server->Listen(address, backend, tls));
  return server;
}

}  // namespace berth
