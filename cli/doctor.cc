#include "cli/report/doctor.h"

#include "cli/command.h"
#include "cli/flags.h"
#include "cli/terminal.h"
#include "doctor/examine.h"
#include "kube/client/kubeconfig.h"

namespace berth::cli {
namespace {

struct DoctorFlags {
  SourceFlags source;
  bool offline = false;
  doctor::Request request;
  std::string output;
};

absl::StatusOr<Answer> RunDoctor(const DoctorFlags& flags) {
  doctor::Request request = flags.request;
  if (!flags.offline) {
    BERTH_ASSIGN_OR_RETURN(request.cluster,
                           FindConnection(flags.source.kubeconfig, flags.source.context));
  }
  BERTH_ASSIGN_OR_RETURN(const doctor::Report found, Examine(request));
  Print(flags.output == "json" ? report::Json(found) + '\n' : report::Text(found));
  const auto errors =
      std::ranges::count(found.findings, doctor::Severity::kError, &doctor::Finding::severity);
  return errors == 0 ? Answer::kYes : Answer::kNo;
}

}  // namespace

Command AddDoctor(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand("doctor", "Check an installation, and say what to mend");
  app.footer(
      "Changes nothing. Exits with 1 if there is an error; warnings alone give 0.\n\n"
      "Examples:\n"
      "  berth doctor\n"
      "  berth doctor --offline --scheduler-config kube-scheduler.yaml --config berth.yaml\n"
      "  berth doctor --metrics-url http://127.0.0.1:8890 --rights-for serve -o json");
  const auto flags = std::make_shared<DoctorFlags>();
  doctor::Request& request = flags->request;
  flags->source.AddClusterTo(app);
  app.add_option("--scheduler-config", request.scheduler_config,
                 "A KubeSchedulerConfiguration. Default: those in ConfigMaps")
      ->type_name("FILE")
      ->check(NotEmpty);
  app.add_option("--config", request.berth_config,
                 "Berth's profiles. Default: those of the installed `berth serve`")
      ->type_name("FILE")
      ->check(NotEmpty);
  app.add_option("--metrics-url", request.metrics_urls,
                 "A Berth's --metrics-listen, to ask whether it is ready; repeatable")
      ->type_name("URL")
      ->allow_extra_args(false)
      ->check(NotEmpty);
  const std::map<std::string, doctor::Program> programs = {{"serve", doctor::Program::kServe},
                                                           {"federate", doctor::Program::kFederate},
                                                           {"agent", doctor::Program::kAgent}};
  app.add_option_function<std::string>(
         "--rights-for",
         [programs, &request](const std::string& name) { request.caller_runs = programs.at(name); },
         "Check that your own credentials suffice for this command")
      ->type_name("COMMAND")
      ->check(CLI::IsMember(programs));
  app.add_flag("--offline", flags->offline, "Check the files, and no cluster")
      ->needs("--scheduler-config")
      ->excludes("--kubeconfig", "--context", "--rights-for");
  AddOutputFlag(app, flags->output, {"json"});
  return {&app, [flags] { return RunDoctor(*flags); }};
}

}  // namespace berth::cli
