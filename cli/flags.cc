#include "cli/flags.h"

#include <set>

#include "base/file.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "engine/config_file.h"
#include "federation/members/registration.h"
#include "host/host.h"
#include "kube/client/kubeconfig.h"

namespace berth::cli {

void SourceFlags::AddTo(CLI::App& app) {
  app.add_option("-f,--filename", files, "A file, a folder or - for standard input; repeatable")
      ->type_name("PATH")
      ->allow_extra_args(false);
  AddClusterTo(app);
}

void SourceFlags::AddClusterTo(CLI::App& app) {
  app.add_option("--kubeconfig", kubeconfig,
                 "Default: $KUBECONFIG, ~/.kube/config, then the pod's service account")
      ->type_name("FILE");
  app.add_option("--context", context, "The kubeconfig's context to use")->type_name("NAME");
}

absl::StatusOr<Client> SourceFlags::Connect() const {
  BERTH_ASSIGN_OR_RETURN(Connection connection, FindConnection(kubeconfig, context));
  BERTH_ASSIGN_OR_RETURN(Client client, Client::Open(std::move(connection)));
  if (member.empty()) return client;
  BERTH_RETURN_IF_ERROR(federation::ReadRegistration(client, member).status());
  return federation::OpenMember(client, Symbol(member), absl::Seconds(15));
}

std::string NotEmpty(const std::string& value) { return value.empty() ? "must not be empty" : ""; }

void ConfigFlags::AddTo(CLI::App& app) {
  app.add_option("--config", path, "Berth's profiles. Default: the shipped ones")
      ->type_name("FILE");
  app.add_option("--scheduler-config", scheduler_path, "The KubeSchedulerConfiguration to follow")
      ->type_name("FILE");
}

absl::StatusOr<Config> ConfigFlags::Load() const {
  if (path.empty()) return DefaultConfig();
  BERTH_ASSIGN_OR_RETURN(Config config, LoadConfig(path));
  const auto warned = std::make_shared<std::set<Symbol>>();
  for (Profile& profile : config.profiles) {
    profile.report_fault = [warned](const Symbol& plugin, const absl::Status& fault) {
      if (warned->insert(plugin).second)
        Warn(fmt::format("plugin {} failed: {}", plugin, Message(fault)));
    };
  }
  return config;
}

absl::StatusOr<SchedulerConfig> ConfigFlags::LoadScheduler(const Config& ours) const {
  if (scheduler_path.empty()) return SchedulerConfig{};
  BERTH_ASSIGN_OR_RETURN(const std::string text, ReadFile(scheduler_path));
  return ParseSchedulerConfig(scheduler_path, text, ours);
}

void AddOutputFlag(CLI::App& app, std::string& value, const std::vector<std::string>& formats) {
  app.add_option("-o,--output", value, "Default: text for people")
      ->type_name("FORMAT")
      ->check(CLI::IsMember(formats));
}

void AddDurationFlag(CLI::App& app, const std::string& name, absl::Duration& value,
                     const std::string& help) {
  const auto parse = [name, &value](const std::string& text) {
    if (absl::ParseDuration(text, &value) && value > absl::ZeroDuration()) return;
    throw CLI::ValidationError(name, Quoted(text) + " is not a duration such as 30s or 2m");
  };
  app.add_option_function<std::string>(name, parse, help)
      ->type_name("DURATION")
      ->default_str(absl::FormatDuration(value));
}

}  // namespace berth::cli
