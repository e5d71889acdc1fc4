#include <thread>

#include "agent/publisher.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/daemon.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "net/http_server.h"

namespace berth::cli {
namespace {

struct AgentFlags {
  SourceFlags source;
  agent::Settings settings;
  bool dry_run = false;
  std::string metrics_listen = "127.0.0.1:8892";
  LogLevel log_level{};
};

absl::StatusOr<Answer> PrintAnnotations(const agent::Settings& settings) {
  BERTH_ASSIGN_OR_RETURN(const agent::Inventory inventory, agent::QueryInventory(settings));
  const absl::StatusOr<agent::DeviceAllocations> allocations = agent::ListAllocations(settings);
  if (!allocations.ok()) Warn(Message(allocations.status()));
  const agent::Usage usage =
      agent::UsageOf(inventory, allocations.value_or(agent::DeviceAllocations()), {});
  if (usage.unknown_devices > 0) {
    Warn(fmt::format("{} of the devices in use name no whole GPU", usage.unknown_devices));
  }
  for (const auto& [key, value] :
       agent::AnnotationsFor(&inventory, allocations.ok() ? &usage : nullptr)) {
    if (value) Print(fmt::format("{}={}\n", key, *value));
  }
  return allocations.ok() ? Answer::kYes : Answer::kNo;
}

absl::StatusOr<Answer> RunAgent(const AgentFlags& flags) {
  if (flags.dry_run) return PrintAnnotations(flags.settings);
  if (flags.settings.node.empty()) return Invalid("--node is required, except with --dry-run");
  BERTH_ASSIGN_OR_RETURN(const Address metrics_address,
                         Within("--metrics-listen", Address::Parse(flags.metrics_listen)));
  StartDaemon(flags.log_level);
  BERTH_ASSIGN_OR_RETURN(const Client client, flags.source.Connect());
  const StopSignals stop_signals;

  agent::Publisher publisher(client, flags.settings);
  BERTH_ASSIGN_OR_RETURN(
      const auto monitoring,
      HttpServer::Start(metrics_address,
                        MonitoringRoutes([&] { return publisher.agent_status().RenderMetrics(); },
                                         [&] { return publisher.agent_status().Ready(); },
                                         [&] { return publisher.agent_status().alive; })));
  Log(LogLevel::kInfo, "listening", {{"metrics", monitoring->address().ToString()}});
  const std::jthread publishing([&](const std::stop_token& stop) { publisher.Run(stop); });
  stop_signals.Await();
  return Answer::kYes;
}

}  // namespace

Command AddAgent(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand("agent", "Publish a node's GPU links and the GPUs in use");
  app.footer(
      "Examples:\n"
      "  sudo berth agent --dry-run\n"
      "  berth agent --node \"$NODE_NAME\" --metrics-listen :8892");
  const auto flags = std::make_shared<AgentFlags>();
  agent::Settings& settings = flags->settings;
  app.add_option("--node", settings.node, "The Node that this machine is")->type_name("NAME");
  app.add_flag("--dry-run,--once", flags->dry_run,
               "Print the annotations and exit; no cluster is needed");
  flags->source.AddClusterTo(app);
  const auto add_text = [&](const char* name, const char* type, std::string& value,
                            const char* help) {
    app.add_option(name, value, help)->type_name(type)->capture_default_str()->check(NotEmpty);
  };
  add_text("--resource", "NAME", settings.resource, "The resource that pods ask for GPUs by");
  app.add_option("--device-plugin", settings.device_plugin,
                 "How it picks GPUs: the best-linked, as NVIDIA's does, or any, as GKE's does")
      ->check(CLI::IsMember({"nvidia", "arbitrary"}))
      ->capture_default_str();
  add_text("--nvidia-smi", "PROGRAM", settings.nvidia_smi, "A path, or a name in PATH");
  add_text("--kubelet-socket", "PATH", settings.socket, "The pod-resources socket");
  AddDurationFlag(app, "--interval", settings.interval, "How often the kubelet is asked");
  AddDurationFlag(app, "--resync-interval", settings.resync_interval,
                  "How often the Node and its pods are read while nothing changes");
  AddDurationFlag(app, "--topology-interval", settings.topology_interval,
                  "How often nvidia-smi is asked");
  AddDurationFlag(app, "--nvidia-smi-timeout", settings.smi_timeout,
                  "How long all its answers may take");
  AddAddressFlag(app, "--metrics-listen", flags->metrics_listen,
                 "For /metrics, /livez and /readyz");
  AddLogLevelFlag(app, flags->log_level);
  return {&app, [flags] { return RunAgent(*flags); }};
}

}  // namespace berth::cli
