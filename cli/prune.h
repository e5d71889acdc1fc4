#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/member_flags.h"

namespace berth::cli {

struct PruneFlags {
  HubAccessFlags hub;
  std::string config;
  std::string ns;  // These three narrow the list; empty for all.
  std::string cluster;
  std::vector<std::string> names;  // "KIND/NAME"
  bool remove = false;
  bool force = false;
  std::string output;
};

// `berth get orphans` is this without `remove`.
absl::StatusOr<Answer> RunPrune(const PruneFlags& flags);

}  // namespace berth::cli
