#pragma once

#include <span>
#include <string>
#include <vector>

// Completion scripts, from a description of the commands.
namespace berth::completion {

// What a flag or a command takes. With neither choices nor paths, nothing is offered.
struct Value {
  std::vector<std::string> choices;
  bool is_path = false;
};

struct Flag {
  std::vector<std::string> names;  // With their dashes.
  std::string help;
  bool takes_value = false;
  Value value;
};

struct Usage {
  struct Subcommand {
    std::string name;
    std::string help;
  };

  std::string path;  // "berth plugins new"
  std::vector<Flag> flags;
  std::vector<Subcommand> subcommands;
  std::vector<std::string> choices;  // For its argument.
};

// `commands` starts with the program itself.
std::string BashScript(std::span<const Usage> commands);
std::string ZshScript(std::span<const Usage> commands);
std::string FishScript(std::span<const Usage> commands);

}  // namespace berth::completion
