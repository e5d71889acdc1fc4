#pragma once

#include <memory>
#include <mutex>

#include "base/clock.h"
#include "base/status.h"
#include "kube/client/connection.h"

namespace berth {

// Keeps a connection's credentials current: files are read again every minute, and an exec plugin
// is run again when its answer expires. Thread-safe.
class CredentialSource {
 public:
  explicit CredentialSource(const Connection& connection, Clock clock = SteadyNow)
      : connection_(connection), clock_(std::move(clock)) {}

  absl::StatusOr<std::shared_ptr<const Credentials>> Get();
  // The server answered 401 to these. Many calls may say so; they cause one renewal.
  void Reject(const Credentials& credentials);

 private:
  absl::Status Renew();

  const Connection& connection_;
  const Clock clock_;
  std::mutex mutex_;
  std::shared_ptr<const Credentials> current_;
  absl::Time expires_ = absl::InfinitePast();
};

}  // namespace berth
