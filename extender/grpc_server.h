#pragma once

#include <memory>

#include "extender/service.h"
#include "net/address.h"
#include "net/tls.h"

namespace berth {

// Serves berth.v1.Extender, with health and reflection.
class GrpcServer {
 public:
  // Health follows `backend`.
  static absl::StatusOr<std::unique_ptr<GrpcServer>> Start(const Address& address,
                                                           ExtenderService& service,
                                                           const Backend& backend,
                                                           const std::optional<TlsFiles>& tls);
  // Finishes the calls under way, and takes no more.
  virtual ~GrpcServer() = default;

  virtual const Address& address() const = 0;
};

}  // namespace berth
