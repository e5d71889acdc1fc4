#pragma once

#include <CLI/App.hpp>
#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <csignal>
#include <string>

#include "base/log.h"

// What the commands that run until they are stopped have in common.
namespace berth::cli {

void AddLogLevelFlag(CLI::App& app, LogLevel& level);
void AddAddressFlag(CLI::App& app, const std::string& name, std::string& value,
                    const std::string& help);

// Starts the log, and raises the limit on open files: each call or watch holds a socket.
void StartDaemon(LogLevel level);

// Make it before any thread starts, so that they all inherit its mask.
class StopSignals {
 public:
  StopSignals();
  void Await() const;
  // Until then, calls `tick` every `period` and at each SIGHUP, which it is told of.
  void Await(absl::Duration period, absl::FunctionRef<void(bool hung_up)> tick) const;

 private:
  sigset_t signals_{};
};

}  // namespace berth::cli
