#include <fmt/format.h>

#include "base/text.h"
#include "cli/completion/scripts.h"

namespace berth::completion {
namespace {

constexpr std::string_view kBashFrame = R"sh(_berth() {{
  local command=berth flag='' words='' word current=${{COMP_WORDS[COMP_CWORD]}}
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    if [[ $flag ]]; then
      [[ $word == = ]] || flag=''
      continue
    fi
    case "$command $word" in
      {subcommands}) command+=" $word" ;;
      {flags_with_values}) flag=$word ;;
    esac
  done
  [[ $current == = ]] && current=''
  COMPREPLY=()
  if [[ $flag ]]; then
    case "$command $flag" in
{values}    esac
  elif [[ $current == -* ]]; then
    case $command in
{flags}    esac
  else
    case $command in
{arguments}    esac
  fi
  for word in $words; do
    if [[ $word == "$current"* ]]; then COMPREPLY+=("$word"); fi
  done
}}
complete -F _berth berth
)sh";

std::string Offer(std::string_view pattern, std::span<const std::string> words) {
  return words.empty() ? "" : fmt::format("      {}) words='{}' ;;\n", pattern, Join(words, " "));
}

std::string PatternOf(const Usage& command, const Flag& flag) {
  std::vector<std::string> patterns;
  patterns.reserve(flag.names.size());
  for (const std::string& name : flag.names)
    patterns.push_back(fmt::format("'{} {}'", command.path, name));
  return Join(patterns, "|");
}

}  // namespace

std::string BashScript(std::span<const Usage> commands) {
  std::vector<std::string> subcommands;
  std::vector<std::string> flags_with_values;
  std::string values;
  std::string flags;
  std::string arguments;
  for (const Usage& command : commands) {
    std::vector<std::string> names;
    for (const Flag& flag : command.flags) {
      names.insert(names.end(), flag.names.begin(), flag.names.end());
      if (!flag.takes_value) continue;
      const std::string& pattern = flags_with_values.emplace_back(PatternOf(command, flag));
      values += flag.value.is_path ? fmt::format("      {}) compopt -o default ;;\n", pattern)
                                   : Offer(pattern, flag.value.choices);
    }
    std::vector<std::string> words = command.choices;
    for (const auto& [name, help] : command.subcommands) {
      words.push_back(name);
      subcommands.push_back(fmt::format("'{} {}'", command.path, name));
    }
    flags += Offer(fmt::format("'{}'", command.path), names);
    arguments += Offer(fmt::format("'{}'", command.path), words);
  }
  constexpr std::string_view kOr = " | \\\n      ";
  return fmt::format(kBashFrame, fmt::arg("subcommands", Join(subcommands, kOr)),
                     fmt::arg("flags_with_values", Join(flags_with_values, kOr)),
                     fmt::arg("values", values), fmt::arg("flags", flags),
                     fmt::arg("arguments", arguments));
}

}  // namespace berth::completion
