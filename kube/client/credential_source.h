#pragma once

#include <condition_variable>
#include <memory>
#include <thread>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/status.h"
#include "kube/client/connection.h"

namespace berth {

// Keeps a connection's credentials current: files are read again every minute, and an exec plugin
// is run again when its answer expires. Thread-safe.
class CredentialSource {
 public:
  explicit CredentialSource(const Connection& connection, Clock clock = SteadyNow)
      : connection_(connection), clock_(std::move(clock)) {}

  // Waits for a renewal no longer than `timeout`, or until `stop`. The renewal goes on, so a slow
  // plugin's answer serves a later call.
  absl::StatusOr<std::shared_ptr<const Credentials>> Get(
      absl::Duration timeout = absl::InfiniteDuration(), const std::stop_token& stop = {});
  // The server answered 401 to these. Many calls may say so; they cause one renewal.
  void Reject(const Credentials& credentials);

 private:
  void Renew(const std::stop_token& stop);

  const Connection& connection_;
  const Clock clock_;
  Mutex mutex_;
  std::shared_ptr<const Credentials> current_ ABSL_GUARDED_BY(mutex_);
  absl::Time expires_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
  bool renewing_ ABSL_GUARDED_BY(mutex_) = false;
  uint64_t renewals_ ABSL_GUARDED_BY(mutex_) = 0;  // That have ended.
  absl::Status last_renewal_ ABSL_GUARDED_BY(mutex_);
  std::condition_variable_any renewed_;
  std::jthread renewer_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace berth
