#include "base/text.h"
#include "cli/command.h"
#include "cli/completion/scripts.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

// CLI11 tells of a value only through its help text, such as "FORMAT:{json,html}".
completion::Value ValueOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::string name = type.substr(0, type.find(':'));
  completion::Value value{.is_path = name == "FILE" || name == "PATH" || name == "DIR" ||
                                     name == "PROGRAM" || name.ends_with("=FILE")};
  if (const size_t open = type.find('{'); open != std::string::npos) {
    const std::string choices = type.substr(open + 1, type.find('}', open) - open - 1);
    for (const std::string_view choice : Split(choices, ",")) value.choices.emplace_back(choice);
  }
  return value;
}

void CollectUsages(const CLI::App& app, const std::string& path,
                   std::vector<completion::Usage>& usages) {
  completion::Usage usage{.path = path};
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_positional()) {
      if (usage.choices.empty()) usage.choices = ValueOf(*option).choices;
      continue;
    }
    completion::Flag flag{.help = option->get_description(),
                          .takes_value = option->get_items_expected_max() > 0,
                          .value = ValueOf(*option)};
    for (const std::string& name : option->get_snames()) flag.names.push_back('-' + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    usage.flags.push_back(std::move(flag));
  }
  const std::vector<const CLI::App*> subcommands = app.get_subcommands({});
  for (const CLI::App* each : subcommands)
    usage.subcommands.push_back({each->get_name(), each->get_description()});
  usages.push_back(std::move(usage));
  for (const CLI::App* each : subcommands)
    CollectUsages(*each, path + ' ' + each->get_name(), usages);
}

absl::StatusOr<Answer> PrintCompletion(const CLI::App& berth, std::string_view shell) {
  std::vector<completion::Usage> usages;
  CollectUsages(berth, "berth", usages);
  if (shell == "bash") Print(BashScript(usages));
  if (shell == "zsh") Print(ZshScript(usages));
  if (shell == "fish") Print(FishScript(usages));
  return Answer::kYes;
}

}  // namespace

Command AddCompletion(CLI::App& berth) {
  CLI::App& app = *berth.add_subcommand("completion", "Print a shell's completion script");
  app.footer(
      "Examples:\n"
      "  source <(berth completion bash)\n"
      "  source <(berth completion zsh)   # after compinit\n"
      "  berth completion fish | source");
  const auto shell = std::make_shared<std::string>();
  app.add_option("shell", *shell, "The shell that will read it")
      ->type_name("NAME")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}));
  return {&app, [&berth, shell] { return PrintCompletion(berth, *shell); }};
}

}  // namespace berth::cli
