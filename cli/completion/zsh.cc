#include <fmt/format.h>

#include "base/text.h"
#include "cli/completion/scripts.h"

namespace berth::completion {
namespace {

// Inside single quotes, and safe from what _arguments and _describe split on.
std::string ZshText(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("\\[]:$`").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\'' ? std::string("'\\''") : std::string(1, c);
  }
  return escaped;
}

std::string FunctionOf(std::string_view path) {
  std::string name;
  for (const std::string_view word : Split(path, " ")) name += fmt::format("_{}", word);
  return name;
}

std::string ActionOf(const Value& value) {
  if (value.is_path) return "_files";
  return fmt::format("({})", Join(value.choices, " "));
}

std::string SpecsOf(const Flag& flag) {
  std::string specs;
  for (const std::string& name : flag.names) {
    const std::string_view joined = name.starts_with("--") ? "=" : "+";
    specs +=
        fmt::format(" \\\n    '*{}{}[{}]{}'", name, flag.takes_value ? joined : "",
                    ZshText(flag.help), flag.takes_value ? ":value:" + ActionOf(flag.value) : "");
  }
  return specs;
}

constexpr std::string_view kZshDispatch = R"sh( \
    '1: :->name' '*:: :->rest' && return
  case $state in
    name)
      local -a names=({names}
      )
      _describe command names ;;
    rest) (( $+functions[{function}_$words[1]] )) && {function}_$words[1] ;;
  esac)sh";

std::string ArgumentsOf(const Usage& command) {
  if (command.subcommands.empty())
    return fmt::format(" \\\n    '1:argument:{}'", ActionOf({command.choices}));
  std::string names;
  for (const auto& [name, help] : command.subcommands)
    names += fmt::format("\n        '{}:{}'", name, ZshText(help));
  return fmt::format(kZshDispatch, fmt::arg("names", names),
                     fmt::arg("function", FunctionOf(command.path)));
}

}  // namespace

std::string ZshScript(std::span<const Usage> commands) {
  std::string script = "#compdef berth\n";
  for (const Usage& command : commands) {
    script += fmt::format(
        "\n{}() {{\n  local context state state_descr line\n  local -A opt_args\n  _arguments",
        FunctionOf(command.path));
    for (const Flag& flag : command.flags) script += SpecsOf(flag);
    script += ArgumentsOf(command) + "\n}\n";
  }
  return script +
         "\n# The file may be loaded from $fpath, or sourced.\n"
         "if [[ $funcstack[1] == _berth ]]; then _berth \"$@\"; else compdef _berth berth; fi\n";
}

}  // namespace berth::completion
