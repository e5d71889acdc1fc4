#include <fmt/format.h>

#include "base/text.h"
#include "cli/completion/scripts.h"

namespace berth::completion {
namespace {

constexpr std::string_view kFishFrame = R"sh(function __berth_at
    set -l path berth
    set -l is_value
    for word in (commandline -opc)[2..]
        if test -n "$is_value"
            set is_value
        else if contains -- "$path $word" {subcommands}
            set path "$path $word"
        else if contains -- "$path $word" {flags_with_values}
            set is_value yes
        end
    end
    test "$path" = "$argv"
end

complete -c berth -f
{rules})sh";

std::string FishText(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    if (c == '\\' || c == '\'') quoted += '\\';
    quoted += c;
  }
  return quoted + '\'';
}

std::string OptionsOf(const Flag& flag) {
  std::string options;
  for (const std::string& name : flag.names)
    options += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  if (flag.takes_value) options += flag.value.is_path ? " -r -F" : " -x";
  if (!flag.value.choices.empty()) options += " -a " + FishText(Join(flag.value.choices, " "));
  return options + " -d " + FishText(flag.help);
}

}  // namespace

std::string FishScript(std::span<const Usage> commands) {
  std::vector<std::string> subcommands;
  std::vector<std::string> flags_with_values;
  std::string rules;
  for (const Usage& command : commands) {
    const std::string at = fmt::format("complete -c berth -n '__berth_at {}'", command.path);
    for (const auto& [name, help] : command.subcommands) {
      subcommands.push_back(FishText(command.path + ' ' + name));
      rules += fmt::format("{} -a {} -d {}\n", at, name, FishText(help));
    }
    if (!command.choices.empty())
      rules += fmt::format("{} -a {}\n", at, FishText(Join(command.choices, " ")));
    for (const Flag& flag : command.flags) {
      rules += at + OptionsOf(flag) + '\n';
      if (!flag.takes_value) continue;
      for (const std::string& name : flag.names)
        flags_with_values.push_back(FishText(command.path + ' ' + name));
    }
  }
  constexpr std::string_view kAnd = " \\\n                ";
  return fmt::format(kFishFrame, fmt::arg("subcommands", Join(subcommands, kAnd)),
                     fmt::arg("flags_with_values", Join(flags_with_values, kAnd)),
                     fmt::arg("rules", rules));
}

}  // namespace berth::completion
