#include "cli/app.h"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <sstream>

#include "base/text.h"
#include "cli/command.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

constexpr int kBadInput = 2;

int PrintFailure(std::string_view message) {
  for (const std::string_view line : Split(message, "\n"))
    PrintError(fmt::format("berth: {}\n", Printable(line)));
  return kBadInput;
}

// Output that could not be written is an error, whatever the answer was.
int ExitStatusAfterOutput(Answer answer) {
  const absl::Status written = FinishOutput();
  if (written.ok()) return static_cast<int>(answer);
  return written.message().empty() ? kBadInput : PrintFailure(Message(written));
}

// Accepts two forms that kubectl does: -o=json, and flags before the subcommand. CLI11 wants them
// reversed.
std::vector<std::string> Arguments(std::span<char*> given, std::span<const Command> commands) {
  std::vector<std::string> arguments(given.begin(), given.end());
  for (std::string& argument : arguments) {
    if (argument.size() > 3 && argument[0] == '-' && argument[1] != '-' && argument[2] == '=')
      argument.erase(2, 1);
  }
  auto name = arguments.begin();
  while (name != arguments.end() && name->starts_with('-')) {
    const bool takes_next = name->size() == 2
                                ? *name != "-A" && *name != "-h"
                                : name->starts_with("--") && name->find('=') == std::string::npos &&
                                      *name != "--help" && *name != "--all-namespaces";
    name = std::ranges::next(name, takes_next ? 2 : 1, arguments.end());
  }
  const auto is_named = [&](const Command& command) { return command.app->get_name() == *name; };
  if (name != arguments.end() && std::ranges::any_of(commands, is_named))
    std::rotate(arguments.begin(), name, name + 1);
  std::ranges::reverse(arguments);
  return arguments;
}

}  // namespace

int Run(int argc, char** argv) {
  GuardStandardStreams();
  const bool as_plugin = std::string_view(argv[0]).ends_with("kubectl-berth");
  CLI::App berth(
      "Places Kubernetes pods well, says why one is Pending, and divides replicas among clusters.",
      as_plugin ? "kubectl berth" : "berth");
  berth.set_version_flag("--version", "berth " BERTH_VERSION);
  berth.require_subcommand(0, 1);
  const std::vector<Command> commands = {
      AddExplain(berth),   AddSimulate(berth), AddCapacity(berth), AddCompare(berth),
      AddRebalance(berth), AddSnapshot(berth), AddPlan(berth),     AddLint(berth),
      AddConvert(berth),   AddFederate(berth), AddJoin(berth),     AddUnjoin(berth),
      AddCordon(berth),    AddUncordon(berth), AddDrain(berth),    AddPrune(berth),
      AddGet(berth),       AddEvents(berth),   AddLogs(berth),     AddRollout(berth),
      AddServe(berth),     AddAgent(berth),    AddPlugins(berth),  AddDoctor(berth),
      AddCompletion(berth)};
  // Last, or a command with no examples of its own would inherit these.
  berth.footer(
      "Exits with 0 for yes, 1 for no, and 2 for bad usage or input.\n\n"
      "Examples:\n"
      "  berth explain shop/web-7d4b9-x2x4f\n"
      "  berth simulate -f web.yaml\n"
      "  berth plan --help");
  try {
    berth.parse(Arguments(std::span(argv, argc).subspan(1), commands));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0)
      return PrintFailure(fmt::format("{}; see --help", error.what()));
    std::ostringstream help;
    berth.exit(error, help);
    Print(help.str());
    return ExitStatusAfterOutput(Answer::kYes);
  }
  for (const auto& [app, run] : commands) {
    if (!app->parsed()) continue;
    const absl::StatusOr<Answer> answer = run();
    return answer.ok() ? ExitStatusAfterOutput(*answer) : PrintFailure(Message(answer.status()));
  }
  PrintError(berth.help());
  return kBadInput;
}

}  // namespace berth::cli
