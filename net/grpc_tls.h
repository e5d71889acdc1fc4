#pragma once

#include <grpcpp/security/server_credentials.h>

#include <memory>
#include <optional>

#include "net/tls.h"

namespace berth {

// Plain text if there are no files. Keep the result until the server has ended: each handshake
// asks it for the certificates.
absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> OpenGrpcCredentials(
    const std::optional<TlsFiles>& files);

}  // namespace berth
