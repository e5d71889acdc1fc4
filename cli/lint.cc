#include "federation/lint/lint.h"

#include "base/file.h"
#include "cli/command.h"
#include "cli/hub_input.h"
#include "cli/report/federation.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

struct LintFlags {
  InputFlags input;
  MemberFlags members;
  std::string rules;
  std::string output;
};

absl::StatusOr<Answer> RunLint(const LintFlags& flags) {
  federation::Gate gate;
  if (!flags.rules.empty()) {
    BERTH_ASSIGN_OR_RETURN(const std::string text, ReadFile(flags.rules));
    BERTH_ASSIGN_OR_RETURN(gate, federation::Gate::Parse(flags.rules, text));
  }
  BERTH_ASSIGN_OR_RETURN(federation::Hub hub, LoadHub(flags.input, flags.members.config));
  BERTH_ASSIGN_OR_RETURN(federation::Observations observations, Observe(flags.members, hub));
  const federation::Problems problems = Lint(hub, gate, observations);
  Print(flags.output == "json" ? report::Json(problems) + '\n' : report::Text(problems));
  const auto is_warning = [](const federation::Problem& problem) {
    return problem.severity == federation::Severity::kWarning;
  };
  return std::ranges::all_of(problems, is_warning) ? Answer::kYes : Answer::kNo;
}

}  // namespace

Command AddLint(CLI::App& berth) {
  CLI::App& app =
      *berth.add_subcommand("lint", "Find every mistake in policies and berth.dev annotations");
  app.footer(
      "Exits with 1 if there is an error; warnings alone give 0.\n\n"
      "Examples:\n"
      "  berth lint -f hub/\n"
      "  berth lint -f hub/ --rules manifests/gate/rules.yaml -o json");
  const auto flags = std::make_shared<LintFlags>();
  flags->input.AddTo(app);
  flags->members.AddTo(app);
  app.add_option("--rules", flags->rules,
                 "A gate: where workloads must stay, and which labels are protected")
      ->type_name("FILE")
      ->check(NotEmpty);
  AddOutputFlag(app, flags->output, {"json"});
  return {&app, [flags] { return RunLint(*flags); }};
}

}  // namespace berth::cli
