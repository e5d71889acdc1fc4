#include <unistd.h>

#include <random>
#include <thread>

#include "base/file.h"
#include "cli/command.h"
#include "cli/daemon.h"
#include "cli/input.h"
#include "cli/report/preview.h"
#include "cli/terminal.h"
#include "federation/admission/review.h"
#include "federation/controller/controller.h"
#include "federation/controller/hub_cache.h"
#include "federation/controller/kind_access.h"
#include "federation/controller/preview.h"
#include "kube/client/lease.h"
#include "net/http_server.h"

namespace berth::cli {
namespace {

struct FederateFlags {
  SourceFlags source;
  ConfigFlags config;
  federation::Timing timing;
  absl::Duration lease_duration = LeaseOptions().duration;
  std::string rules;
  std::string metrics_listen = "127.0.0.1:8891";
  WebhookFlags webhook;
  LogLevel log_level{};
  bool dry_run = false;
  std::string output;
};

absl::StatusOr<federation::Settings> LoadSettings(const FederateFlags& flags) {
  if (flags.lease_duration < absl::Seconds(1))
    return Invalid("--lease-duration: must be 1s or more");
  federation::Settings settings{flags.timing};
  BERTH_ASSIGN_OR_RETURN(settings.profiles, LoadProfiles(flags.config));
  if (flags.rules.empty()) return settings;
  BERTH_ASSIGN_OR_RETURN(const std::string text, ReadFile(flags.rules));
  BERTH_ASSIGN_OR_RETURN(settings.gate, federation::Gate::Parse(flags.rules, text));
  return settings;
}

LeaseOptions LeaseOfThisProcess(absl::Duration duration) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return {{Symbol(federation::kSystemNamespace), Symbol("berth-federate")},
          fmt::format("{}_{:08x}", host.data(), std::random_device()()),
          duration};
}

HttpRoute ValidateRoute(federation::HubCache& cache, const Client& hub,
                        const federation::Gate& gate) {
  return WebhookRoute("/validate", [&](std::string_view body) {
    return Review(
        body, [&](const Symbol& ns) { return cache.Read(ns); }, gate,
        std::bind_front(federation::ReadKindAccess, hub));
  });
}

absl::StatusOr<Answer> ShowWrites(const FederateFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(federation::Settings settings, LoadSettings(flags));
  BERTH_ASSIGN_OR_RETURN(const Client hub, flags.source.Connect());
  BERTH_ASSIGN_OR_RETURN(const auto preview, federation::Preview::Load(hub, std::move(settings)));
  const report::MissingMembers missing = preview->Missing();
  for (const auto& [name, why] : missing)
    Warn(fmt::format("cluster {}: its writes, and any failover, are not shown: {}", name, why));
  const std::vector<federation::PlannedWrite> writes = preview->DryRun();
  Print(flags.output.empty() ? report::Text(writes) : report::Json(writes, missing));
  const auto passes = [](const federation::PlannedWrite& write) { return write.refusal.empty(); };
  return missing.empty() && std::ranges::all_of(writes, passes) ? Answer::kYes : Answer::kNo;
}

absl::StatusOr<Answer> Federate(const FederateFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const Address metrics_address,
                         Within("--metrics-listen", Address::Parse(flags.metrics_listen)));
  BERTH_ASSIGN_OR_RETURN(const federation::Settings settings, LoadSettings(flags));
  StartDaemon(flags.log_level);
  BERTH_ASSIGN_OR_RETURN(const Client hub, flags.source.Connect());
  const StopSignals stop_signals;

  std::optional<federation::HubCache> cache;
  std::unique_ptr<HttpServer> webhook;
  if (!flags.webhook.listen.empty()) {
    BERTH_ASSIGN_OR_RETURN(
        webhook, flags.webhook.Start({ValidateRoute(cache.emplace(hub), hub, settings.gate)}));
  }
  federation::Controller controller(hub, settings);
  BERTH_ASSIGN_OR_RETURN(
      const auto monitoring,
      HttpServer::Start(
          metrics_address,
          MonitoringRoutes([&] { return controller.RenderMetrics(); },
                           [&] { return cache ? cache->Check() : absl::OkStatus(); })));
  Log(LogLevel::kInfo, "listening",
      {{"metrics", monitoring->address().ToString()},
       {"webhook", webhook ? webhook->address().ToString() : ""}});

  const std::jthread campaign([&](const std::stop_token& stop) {
    RunWhileLeading(hub, LeaseOfThisProcess(flags.lease_duration), stop,
                    [&](const std::stop_token& term) { controller.Lead(term); });
  });
  stop_signals.Await();
  return Answer::kYes;
}

}  // namespace

Command AddFederate(CLI::App& berth) {
  CLI::App& app =
      *berth.add_subcommand("federate", "Run the hub's workloads in its member clusters");
  app.footer(
      "Examples:\n"
      "  berth federate --kubeconfig hub.yaml\n"
      "  berth federate --dry-run\n"
      "  berth federate --failover-after 2m --rules rules.yaml \\\n"
      "    --webhook-listen :8443 --tls-cert-file tls.crt --tls-key-file tls.key");
  const auto flags = std::make_shared<FederateFlags>();
  flags->source.AddClusterTo(app);
  flags->config.AddTo(app);
  federation::Timing& timing = flags->timing;
  AddDurationFlag(app, "--probe-interval", timing.probe_interval,
                  "How often each member is probed");
  AddDurationFlag(app, "--failover-after", timing.failover_after,
                  "How long a member may be down before its replicas run elsewhere");
  AddDurationFlag(app, "--failback-after", timing.failback_after,
                  "How long it must then be well before replicas return");
  AddDurationFlag(app, "--move-pending-after", timing.move_pending_after,
                  "How long replicas may go unscheduled before they run elsewhere");
  AddDurationFlag(app, "--rebalance-interval", timing.rebalance_interval,
                  "How often every workload is planned again");
  AddDurationFlag(app, "--metrics-delay", timing.metrics_delay,
                  "How long a member's autoscaler takes to see a change in its ready pods");
  AddDurationFlag(app, "--lease-duration", flags->lease_duration,
                  "How long a standby waits for a silent leader");
  app.add_option("--rules", flags->rules, "The gate: an organisation's own rules for placement")
      ->type_name("FILE")
      ->check(NotEmpty);
  AddAddressFlag(app, "--metrics-listen", flags->metrics_listen,
                 "For /metrics, /livez and /readyz");
  flags->webhook.AddTo(app, "--tls", "For /validate, over TLS");
  AddLogLevelFlag(app, flags->log_level);
  CLI::Option* dry_run = app.add_flag(
      "--dry-run", flags->dry_run, "Prints every write that it would make, makes none, and ends");
  AddOutputFlag(app, flags->output, {"json"});
  app.get_option("--output")->needs(dry_run);
  return {&app, [flags] { return flags->dry_run ? ShowWrites(*flags) : Federate(*flags); }};
}

}  // namespace berth::cli
