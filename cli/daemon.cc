#include "cli/daemon.h"

#include <pthread.h>
#include <sys/resource.h>

#include <map>

namespace berth::cli {

void AddLogLevelFlag(CLI::App& app, LogLevel& level) {
  const std::map<std::string, LogLevel> levels = {{"debug", LogLevel::kDebug},
                                                  {"info", LogLevel::kInfo},
                                                  {"warning", LogLevel::kWarning},
                                                  {"error", LogLevel::kError}};
  level = LogLevel::kInfo;
  app.add_option_function<std::string>(
         "--log-level", [levels, &level](const std::string& name) { level = levels.at(name); },
         "The least that is logged")
      ->check(CLI::IsMember(levels))
      ->default_str("info");
}

void AddAddressFlag(CLI::App& app, const std::string& name, std::string& value,
                    const std::string& help) {
  app.add_option(name, value, help)->type_name("HOST:PORT")->capture_default_str();
}

void WebhookFlags::AddTo(CLI::App& app, const std::string& prefix, const std::string& help) {
  AddAddressFlag(app, "--webhook-listen", listen, help + ". Default: no webhook");
  for (const auto& [name, path] :
       {std::pair("-cert-file", &tls.certificate), {"-key-file", &tls.key}}) {
    app.get_option("--webhook-listen")
        ->needs(app.add_option(prefix + name, *path,
                               "The webhook's, in PEM; read again when it changes")
                    ->type_name("FILE")
                    ->needs("--webhook-listen"));
  }
}

absl::StatusOr<std::unique_ptr<HttpServer>> WebhookFlags::Start(
    std::vector<HttpRoute> routes) const {
  BERTH_ASSIGN_OR_RETURN(const Address address, Within("--webhook-listen", Address::Parse(listen)));
  return HttpServer::Start(address, std::move(routes), tls);
}

void StartDaemon(LogLevel level) {
  SetLogLevel(level);
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

StopSignals::StopSignals() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGTERM);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

void StopSignals::Await() const {
  Await(absl::Hours(1), [](bool) {});
}

bool StopSignals::AwaitFor(absl::Duration time) const {
  const timespec timeout = absl::ToTimespec(time);
  return sigtimedwait(&signals_, nullptr, &timeout) > 0;
}

void StopSignals::Await(absl::Duration period, absl::FunctionRef<void(bool hung_up)> tick) const {
  const timespec timeout = absl::ToTimespec(period);
  for (int received = 0;
       (received = sigtimedwait(&signals_, nullptr, &timeout)) != SIGTERM && received != SIGINT;)
    tick(received == SIGHUP);
  Log(LogLevel::kInfo, "draining");
}

}  // namespace berth::cli
