#pragma once

#include <CLI/App.hpp>

#include <functional>

#include "base/status.h"

namespace berth::cli {

// The exit status of a command that understood its input. An error exits with 2.
enum class Answer : uint8_t { kYes = 0, kNo = 1 };

// A subcommand whose flags have been declared. `run` is called once they are parsed.
struct Command {
  CLI::App* app = nullptr;
  std::function<absl::StatusOr<Answer>()> run;
};

Command AddServe(CLI::App& berth);
Command AddAgent(CLI::App& berth);
Command AddExplain(CLI::App& berth);
Command AddSimulate(CLI::App& berth);
Command AddCapacity(CLI::App& berth);
Command AddCompare(CLI::App& berth);
Command AddRebalance(CLI::App& berth);
Command AddSnapshot(CLI::App& berth);
Command AddPlan(CLI::App& berth);
Command AddLint(CLI::App& berth);
Command AddConvert(CLI::App& berth);
Command AddPlugins(CLI::App& berth);
Command AddFederate(CLI::App& berth);
Command AddJoin(CLI::App& berth);
Command AddUnjoin(CLI::App& berth);
Command AddCordon(CLI::App& berth);
Command AddUncordon(CLI::App& berth);
Command AddDrain(CLI::App& berth);
Command AddPrune(CLI::App& berth);
Command AddGet(CLI::App& berth);
Command AddEvents(CLI::App& berth);
Command AddLogs(CLI::App& berth);
Command AddRollout(CLI::App& berth);
Command AddDoctor(CLI::App& berth);
Command AddCompletion(CLI::App& berth);

}  // namespace berth::cli
