#pragma once

#include <span>
#include <string>
#include <vector>

#include "federation/reconcile/dry_run.h"

// `prune` and `federate --dry-run`, for people and as -o json.
namespace berth::report {

// Members that did not answer, and why.
using MissingMembers = std::vector<std::pair<Symbol, std::string>>;

struct Pruning {
  std::vector<federation::Orphan> orphans;
  std::vector<absl::Status> results;  // By orphan, if they were to be deleted.
  MissingMembers missing;
};

std::string Text(const Pruning& pruning);
std::string Json(const Pruning& pruning);

std::string Text(std::span<const federation::PlannedWrite> writes);
std::string Json(std::span<const federation::PlannedWrite> writes, const MissingMembers& missing);

}  // namespace berth::report
