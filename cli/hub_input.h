#pragma once

#include <string>
#include <vector>

#include "cli/input.h"
#include "federation/planner/planner.h"

// Where plan, lint and convert get a federation.
namespace berth::cli {

// From the files, or without any, from the live hub.
absl::StatusOr<federation::Hub> LoadHub(const InputFlags& flags, const ConfigFlags& config = {});
// On standard error. Fails if a problem leaves the input without a meaning.
absl::Status ReportProblems(federation::Problems problems);

struct MemberFlags {
  std::vector<std::string> dumps;
  std::vector<std::string> capacity;
  std::vector<std::string> current;
  std::vector<std::string> lost;
  std::optional<bool> extended_resource_toleration;  // For members that do not say.
  ConfigFlags config;

  void AddTo(CLI::App& app);
};

// If the hub describes no cluster, gives it those that the policies and the flags name.
absl::StatusOr<federation::Observations> Observe(const MemberFlags& flags, federation::Hub& hub);

}  // namespace berth::cli
