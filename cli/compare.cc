#include "cli/report/compare.h"

#include "cli/command.h"
#include "cli/input.h"
#include "cli/terminal.h"
#include "engine/offline/dump_gaps.h"

namespace berth::cli {
namespace {

struct CompareFlags {
  OfflineFlags offline;
  std::string group_domain = names::kZone.str();
  std::string output;
};

absl::StatusOr<Answer> RunCompare(const CompareFlags& flags) {
  BERTH_ASSIGN_OR_RETURN(const OfflineInput loaded, LoadOffline(flags.offline));
  if (const auto note = NoteOnMissingPods(*loaded.offline)) Warn(*note);
  ProgressLine progress("replaying");
  const rebalance::Comparison result =
      rebalance::Compare(*loaded.offline, Symbol(flags.offline.profile), Symbol(flags.group_domain),
                         std::ref(progress));
  progress.Clear();
  if (flags.output == "json") {
    Print(report::Json(result) + '\n');
  } else {
    Print(flags.output == "html" ? report::Html(result) : report::Text(result));
  }
  return Answer::kYes;
}

}  // namespace

Command AddCompare(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand(
      "compare", "Show what a profile would do better and worse with the pods that run now");
  app.footer(
      "Changes nothing, and needs nothing installed.\n\n"
      "Examples:\n"
      "  berth compare --profile berth\n"
      "  berth compare --profile berth-gpu -f dump.json -o html > compare.html");
  const auto flags = std::make_shared<CompareFlags>();
  flags->offline.AddTo(app);
  app.get_option("--profile")
      ->description("The profile to replay the pods under")
      ->required()
      ->check(NotEmpty);
  app.get_option("--namespace")->description("For manifests that give none; all are compared");
  app.add_option("--group-domain", flags->group_domain,
                 "The node label that a group should not span, if it names none")
      ->type_name("LABEL")
      ->capture_default_str()
      ->check(NotEmpty);
  AddOutputFlag(app, flags->output, {"json", "html"});
  return {&app, [flags] { return RunCompare(*flags); }};
}

}  // namespace berth::cli
