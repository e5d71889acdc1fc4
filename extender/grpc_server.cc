#include "extender/grpc_server.h"

#include <grpc/health/v1/health.pb.h>
#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <thread>

#include "base/log.h"
#include "extender/grpc_rpcs.h"
#include "net/grpc_sockets.h"
#include "net/grpc_tls.h"
#include "net/limits.h"
#include "net/listener.h"

namespace berth {
namespace {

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
    listener_.reset();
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
    BERTH_ASSIGN_OR_RETURN(credentials_, OpenGrpcCredentials(tls));
    grpc::ServerBuilder builder;
    // gRPC's own listener counts no connections, and ends for good when descriptors run out.
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_);
    SetLimits(builder);
    builder.RegisterService(&rpcs_);
    server_ = builder.BuildAndStart();
    if (!server_) return Invalid("cannot start the gRPC server for {}", address.ToString());
    ReportHealth(backend);
    Listener::Host host{.make_room = [this](size_t limit) { return sockets_.MakeRoom(limit); },
                        .take = [this](int socket) { return Take(socket); }};
    BERTH_ASSIGN_OR_RETURN(listener_, Listener::Start(address, std::move(host)));
    health_ = std::jthread([this, &backend](const std::stop_token& stop) {
      while (SleepFor(absl::Milliseconds(200), stop)) ReportHealth(backend);
    });
    return absl::OkStatus();
  }

  const Address& address() const override { return listener_->address(); }

 private:
  using Acceptor = grpc::experimental::ExternalConnectionAcceptor;

  bool Take(int socket) {
    sockets_.Add(socket);
    Acceptor::NewConnectionParameters connection{.fd = socket};
    acceptor_->HandleNewConnection(&connection);
    return true;
  }

  void ReportHealth(const Backend& backend) {
    const bool ready = backend.CheckReady().ok();
    if (std::exchange(reported_, ready) == ready) return;
    for (const char* name : {"", v1::Extender::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(name, ready);
    }
  }

  ExtenderRpcs rpcs_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::unique_ptr<grpc::Server> server_;
  std::unique_ptr<Acceptor> acceptor_;
  GrpcSockets sockets_;
  std::unique_ptr<Listener> listener_;
  std::optional<bool> reported_;
  std::jthread health_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(const Address& address,
                                                              ExtenderService& service,
                                                              const Backend& backend,
                                                              const std::optional<TlsFiles>& tls) {
  auto server = std::make_unique<RunningGrpcServer>(service);
  BERTH_RETURN_IF_ERROR(server->Listen(address, backend, tls));
  return server;
}

}  // namespace berth
