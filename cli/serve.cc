#include <malloc.h>

#include <thread>

#include "base/file.h"
#include "base/process.h"
#include "cli/command.h"
#include "cli/daemon.h"
#include "cli/flags.h"
#include "extender/grpc_server.h"
#include "extender/http_routes.h"
#include "extender/live_backend.h"
#include "extender/memory_backend.h"
#include "extender/webhooks.h"
#include "host/file_watch.h"
#include "host/live_inputs.h"
#include "host/offline_inputs.h"

namespace berth::cli {
namespace {

struct ServeFlags {
  SourceFlags source;
  ConfigFlags config;
  std::string mode;
  std::string listen = "127.0.0.1:8888";
  std::string grpc_listen = "127.0.0.1:8889";
  std::string metrics_listen = "127.0.0.1:8890";
  TlsFiles tls;
  WebhookFlags webhook;
  bool allow_unauthenticated = false;
  absl::Duration max_cache_age = absl::Seconds(30);
  LogLevel log_level{};
};

// glibc keeps each of its arenas at its high-water mark, and would learn from a few large requests
// to keep such blocks too.
void KeepTheHeapSmall() {
  constexpr int kLargeBlock = 2 << 20;
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread has started yet.
  ::mallopt(M_ARENA_MAX, 2);
  ::mallopt(M_MMAP_THRESHOLD, kLargeBlock);
  ::mallopt(M_TRIM_THRESHOLD, 2 * kLargeBlock);
  // NOLINTEND(concurrency-mt-unsafe)
}

// Whoever reaches one of these addresses can bind pods.
absl::StatusOr<Address> GuardedAddress(std::string_view text, const ServeFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(Address address, Address::Parse(text));
  if (address.IsLoopback() || !flags.tls.client_authority.empty()) return address;
  if (!flags.allow_unauthenticated) {
    return Invalid(
        "{} is not loopback, and whoever reaches it can bind pods. Require mutual TLS with "
        "--tls-cert-file, --tls-key-file and --tls-client-ca-file, or pass --allow-unauthenticated",
        address.ToString());
  }
  Log(LogLevel::kWarning, "callers are not authenticated", {{"address", address.ToString()}});
  return address;
}

absl::StatusOr<Config> LoadServeConfig(const ServeFlags& flags, Metrics& metrics) {
  BERTH_ASSIGN_OR_RETURN(Config config, flags.config.Load());
  BERTH_ASSIGN_OR_RETURN(const SchedulerConfig scheduler, flags.config.LoadScheduler(config));
  for (const std::string& note : scheduler.unmodelled)
    Log(LogLevel::kWarning, "not modelled", {{"what", note}});
  for (Profile& profile : config.profiles) {
    if (!flags.mode.empty()) profile.mode = flags.mode == "advise" ? Mode::kAdvise : Mode::kDecide;
    const bool meant_to_allocate = profile.allocates_devices();
    FollowScheduler(scheduler, profile);
    if (meant_to_allocate && !profile.allocates_devices()) {
      Log(LogLevel::kWarning, "allocateDevices is off, as kube-scheduler runs DynamicResources",
          {{"profile", profile.scheduler_name.view()}});
    }
    profile.report_fault = [&metrics](const Symbol& plugin, const absl::Status& fault) {
      if (metrics.CountFault(plugin))
        Log(LogLevel::kWarning, "plugin failed",
            {{"plugin", plugin.view()}, {"error", Message(fault)}});
    };
  }
  return config;
}

// Another process tries the file first: protobuf, for one, aborts if two libraries share a name.
bool CrashesALoader(const std::string& path) {
  const std::vector<std::string> argv = {"/proc/self/exe", "plugins", "--config", path};
  return ReadFile(path).value_or("").find("library") != std::string::npos &&
         absl::IsAborted(RunProgram(argv, {}, absl::Seconds(20)).status());
}

// `live_inputs` is null when it serves from files.
void Reload(const ServeFlags& flags, Engine& engine, Metrics& metrics, LiveInputs* live_inputs) {
  absl::StatusOr<Config> config =
      CrashesALoader(flags.config.path)
          ? Invalid("{}: a library that it names crashes when it is loaded", flags.config.path)
          : LoadServeConfig(flags, metrics);
  const absl::Status result = config.status();
  if (config.ok()) {
    const ConfiguredInputs inputs = ConfiguredInputs::Of(*config);
    if (live_inputs != nullptr) live_inputs->Start(inputs);
    engine.Reconfigure(*std::move(config));
    if (live_inputs != nullptr) live_inputs->KeepOnly(inputs);
  }
  metrics.CountReload(result);
  if (result.ok()) {
    Log(LogLevel::kInfo, "reloaded the configuration");
  } else {
    Log(LogLevel::kError, "kept the old configuration", {{"error", Message(result)}});
  }
}

absl::StatusOr<std::unique_ptr<Backend>> OpenFiles(std::span<const std::string> paths,
                                                   const ConfiguredInputs& inputs, Engine& engine) {
  OfflineInputs saved(inputs);
  auto backend = OpenMemoryBackend(paths, engine, [&](const Manifest& manifest) {
    saved.Read(manifest.api_version, manifest.kind, manifest.object);
  });
  for (ObjectPtr& result : saved.Results()) engine.Apply(std::move(result));
  return backend;
}

absl::StatusOr<Answer> Serve(const ServeFlags& flags) {
  StartDaemon(flags.log_level);
  KeepTheHeapSmall();
  BERTH_ASSIGN_OR_RETURN(const Address http_address,
                         Within("--listen", GuardedAddress(flags.listen, flags)));
  BERTH_ASSIGN_OR_RETURN(const Address grpc_address,
                         Within("--grpc-listen", GuardedAddress(flags.grpc_listen, flags)));
  BERTH_ASSIGN_OR_RETURN(const Address metrics_address,
                         Within("--metrics-listen", Address::Parse(flags.metrics_listen)));
  if (flags.max_cache_age < absl::Seconds(2)) return Invalid("--max-cache-age: must be 2s or more");
  const auto tls = flags.tls.certificate.empty() ? std::nullopt : std::optional(flags.tls);
  Metrics metrics;
  FileWatch files({flags.config.path, flags.config.scheduler_path});
  BERTH_ASSIGN_OR_RETURN(Config config, LoadServeConfig(flags, metrics));

  const ConfiguredInputs inputs = ConfiguredInputs::Of(config);
  Engine engine(std::move(config));
  std::unique_ptr<Backend> backend;
  std::optional<Client> client;
  if (flags.source.files.empty()) {
    BERTH_ASSIGN_OR_RETURN(client, flags.source.Connect());
  } else {
    BERTH_ASSIGN_OR_RETURN(backend, OpenFiles(flags.source.files, inputs, engine));
  }
  // Block signals only now: reading a pipe or running an exec plugin must stay interruptible.
  const StopSignals stop_signals;
  std::unique_ptr<LiveInputs> live_inputs;
  if (client) {
    backend = std::make_unique<LiveBackend>(*client, engine, metrics, flags.max_cache_age);
    live_inputs = std::make_unique<LiveInputs>(
        *client, engine, std::bind_front(&Metrics::CountInputFailure, &metrics));
    live_inputs->Start(inputs);
  }
  ExtenderService service(engine, *backend, metrics);
  const auto render = [&] {
    return metrics.Render({engine.CountBookings(), backend->CacheAge(), engine.CountPending(),
                           engine.CountPartlyStarted(), service.waiting_binds(),
                           engine.CountDuplicateDevices()});
  };
  const auto ready = [&] { return backend->CheckReady(); };

  BERTH_ASSIGN_OR_RETURN(auto grpc, GrpcServer::Start(grpc_address, service, *backend, tls));
  BERTH_ASSIGN_OR_RETURN(auto http, HttpServer::Start(http_address, ExtenderRoutes(service), tls));
  BERTH_ASSIGN_OR_RETURN(auto monitoring,
                         HttpServer::Start(metrics_address, MonitoringRoutes(render, ready)));
  std::unique_ptr<HttpServer> webhook;
  if (!flags.webhook.listen.empty()) {
    BERTH_ASSIGN_OR_RETURN(webhook, flags.webhook.Start(WebhookRoutes(engine, *backend)));
  }
  Log(LogLevel::kInfo, "listening",
      {{"http", http->address().ToString()},
       {"grpc", grpc->address().ToString()},
       {"metrics", monitoring->address().ToString()},
       {"webhook", webhook ? webhook->address().ToString() : ""}});

  stop_signals.Await(absl::Milliseconds(500), [&](bool hung_up) {
    if (hung_up) files.Accept();
    if (hung_up || files.Poll()) Reload(flags, engine, metrics, live_inputs.get());
  });
  // It stops being ready, and then both ports stop taking calls at once and drain.
  monitoring.reset();
  webhook.reset();
  engine.StopWaiting();
  std::jthread stopping_grpc([&] { grpc.reset(); });
  http.reset();
  stopping_grpc.join();
  return Answer::kYes;
}

void AddTlsFlags(CLI::App& app, ServeFlags& flags) {
  const auto add_file = [&](const char* name, std::string& path, const char* help) {
    return app.add_option(name, path, help)
        ->check(CLI::ExistingFile.description(""))
        ->type_name("FILE");
  };
  CLI::Option* certificate = add_file("--tls-cert-file", flags.tls.certificate,
                                      "Serves HTTP and gRPC over TLS; read again when it changes");
  CLI::Option* key = add_file("--tls-key-file", flags.tls.key, "The certificate's key");
  CLI::Option* authority = add_file("--tls-client-ca-file", flags.tls.client_authority,
                                    "Callers need a certificate that this authority signed");
  certificate->needs(key);
  key->needs(certificate);
  authority->needs(certificate);
  app.add_flag("--allow-unauthenticated", flags.allow_unauthenticated,
               "Serves off loopback without mutual TLS, so that anyone there can bind pods")
      ->excludes(authority);
}

}  // namespace

Command AddServe(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand("serve", "Answer kube-scheduler, over HTTP and gRPC");
  app.footer(
      "Examples:\n"
      "  berth serve --kubeconfig ~/.kube/config\n"
      "  berth serve -f manifests/examples/cluster.yaml   # binds in memory");
  const auto flags = std::make_shared<ServeFlags>();
  flags->source.AddTo(app);
  app.get_option("--filename")->excludes("--kubeconfig", "--context");
  flags->config.AddTo(app);
  app.add_option("--mode", flags->mode, "Overrides the mode of every profile")
      ->check(CLI::IsMember({"decide", "advise"}));
  AddAddressFlag(app, "--listen", flags->listen, "For /filter, /prioritize, /bind and /preempt");
  AddAddressFlag(app, "--grpc-listen", flags->grpc_listen, "For berth.v1.Extender");
  AddAddressFlag(app, "--metrics-listen", flags->metrics_listen,
                 "For /metrics, /livez and /readyz");
  AddTlsFlags(app, *flags);
  flags->webhook.AddTo(app, "--webhook",
                       "For /profile and /mutate, which switch and gate new pods");
  AddDurationFlag(app, "--max-cache-age", flags->max_cache_age,
                  "How long a watch may be dead before Berth turns unready");
  AddLogLevelFlag(app, flags->log_level);
  return {&app, [flags] { return Serve(*flags); }};
}

}  // namespace berth::cli
