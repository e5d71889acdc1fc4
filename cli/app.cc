#include "cli/app.h"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/text.h"
#include "cli/command.h"

namespace berth::cli {
namespace {

constexpr int kBadInput = 2;

int Complain(std::string_view message) {
  for (const std::string_view line : Split(message, "\n")) {
    fmt::print(stderr, "berth: {}\n", Printable(line));
  }
  return kBadInput;
}

}  // namespace

int Run(int argc, char** argv) {
  CLI::App berth("Places Kubernetes pods well, as an extender of kube-scheduler.", "berth");
  berth.set_version_flag("--version", "berth " BERTH_VERSION);
  berth.require_subcommand(0, 1);
  const std::vector<Command> commands = {AddServe(berth)};
  try {
    berth.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return berth.exit(error);
    return Complain(fmt::format("{}; see --help", error.what()));
  }
  for (const auto& [app, run] : commands) {
    if (!app->parsed()) continue;
    const absl::StatusOr<Answer> answer = run();
    return answer.ok() ? static_cast<int>(*answer) : Complain(Message(answer.status()));
  }
  fmt::print(stderr, "{}", berth.help());
  return kBadInput;
}

}  // namespace berth::cli
