#pragma once

#include <CLI/App.hpp>
#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <csignal>
#include <string>

#include "base/log.h"
#include "net/http_server.h"

// What the commands that run until they are stopped have in common.
namespace berth::cli {

void AddLogLevelFlag(CLI::App& app, LogLevel& level);
void AddAddressFlag(CLI::App& app, const std::string& name, std::string& value,
                    const std::string& help);

// The listener of a daemon's admission webhooks.
struct WebhookFlags {
  std::string listen;  // Empty for none.
  TlsFiles tls;

  // The other two flags are named PREFIX-cert-file and PREFIX-key-file.
  void AddTo(CLI::App& app, const std::string& prefix, const std::string& help);
  absl::StatusOr<std::unique_ptr<HttpServer>> Start(std::vector<HttpRoute> routes) const;
};

// Starts the log, and raises the limit on open files: each call or watch holds a socket.
void StartDaemon(LogLevel level);

// Make it before any thread starts, so that they all inherit its mask.
class StopSignals {
 public:
  StopSignals();
  void Await() const;
  // Whether one comes within that time.
  bool AwaitFor(absl::Duration time) const;
  // Until then, calls `tick` every `period` and at each SIGHUP, which it is told of.
  void Await(absl::Duration period, absl::FunctionRef<void(bool hung_up)> tick) const;

 private:
  sigset_t signals_{};
};

}  // namespace berth::cli
