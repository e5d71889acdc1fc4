#include "federation/policy/convert.h"

#include "cli/command.h"
#include "cli/hub_input.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

absl::StatusOr<Answer> RunConvert(const InputFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const federation::Hub hub, LoadHub(flags));
  federation::Problems problems;
  const std::string yaml = ConvertToOwnKinds(hub, problems);
  Print(yaml);
  BERTH_RETURN_IF_ERROR(ReportProblems(std::move(problems)));
  if (yaml.empty()) Warn("the input has no policy of KubeFed or Karmada to convert");
  return hub.unreadable.empty() ? Answer::kYes : Answer::kNo;
}

}  // namespace

Command AddConvert(CLI::App& berth) {
  CLI::App& app =
      *berth.add_subcommand("convert", "Rewrite KubeFed's and Karmada's policies in Berth's kinds");
  app.footer(
      "Each field that Berth does not honour is named on standard error. An object with a\n"
      "mistake is left out and the rest are converted; the exit status is then 2.\n\n"
      "Examples:\n"
      "  berth convert -f karmada/ > policies.yaml");
  const auto flags = std::make_shared<InputFlags>();
  flags->AddTo(app);
  return {&app, [flags] { return RunConvert(*flags); }};
}

}  // namespace berth::cli
