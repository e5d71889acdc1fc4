#include "net/grpc_tls.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>

#include "base/mutex.h"

namespace berth {
namespace {

// gRPC's own file watcher would take up a half-written pair, and then refuse every caller.
class ReloadingCredentials final : public grpc::ServerCredentials {
 public:
  explicit ReloadingCredentials(std::unique_ptr<TlsContext> tls) : tls_(std::move(tls)) {}

  void SetAuthMetadataProcessor(
      const std::shared_ptr<grpc::AuthMetadataProcessor>& /*processor*/) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    const grpc_ssl_client_certificate_request_type clients =
        tls_->Pem().client_authority.empty()
            ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
            : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
    grpc_server_credentials* credentials = grpc_ssl_server_credentials_create_with_options(
        grpc_ssl_server_credentials_create_options_using_config_fetcher(clients, Fetch, this));
    const int port = grpc_server_add_http2_port(server, address.c_str(), credentials);
    grpc_server_credentials_release(credentials);
    return port;
  }

  static grpc_ssl_certificate_config_reload_status Fetch(
      void* credentials, grpc_ssl_server_certificate_config** config) {
    auto& self = *static_cast<ReloadingCredentials*>(credentials);
    const MutexLock lock(self.mutex_);
    const TlsPem pem = self.tls_->Pem();
    if (std::exchange(self.fetched_, pem) == pem)
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    const grpc_ssl_pem_key_cert_pair pair{pem.key.c_str(), pem.certificate.c_str()};
    *config = grpc_ssl_server_certificate_config_create(
        pem.client_authority.empty() ? nullptr : pem.client_authority.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  const std::unique_ptr<TlsContext> tls_;
  Mutex mutex_;
  TlsPem fetched_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> OpenGrpcCredentials(
    const std::optional<TlsFiles>& files) {
  if (!files) return grpc::InsecureServerCredentials();
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<TlsContext> tls, TlsContext::Open(*files));
  return std::make_shared<ReloadingCredentials>(std::move(tls));
}

}  // namespace berth
