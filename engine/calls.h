#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/cycle.h"

// The four extender calls, apart from how they travel.
namespace berth {

// A pod and the nodes on offer for it, by name or whole.
struct Offer {
  PodPtr pod;
  std::vector<std::string_view> node_names;
  std::vector<NodePtr> nodes;  // These stand in for what the cache holds, for this call.
  bool every_node = false;     // Instead of either.
};

struct FilterOptions {
  bool dry_run = false;
  // If some node passes and more than this many do not, their reasons are left out.
  size_t most_needless_reasons = std::numeric_limits<size_t>::max();
};

struct FilterAnswer {
  struct Failure {
    Symbol node;
    size_t reason = 0;  // Into `reasons`.
    bool resolvable = false;
  };

  std::vector<Symbol> passed;
  std::vector<Failure> failures;
  std::vector<std::string> reasons;
  std::vector<PluginWork> work;
};

inline constexpr int64_t kMaxPriority = 10;

struct PrioritizeAnswer {
  std::vector<std::pair<Symbol, int64_t>> scores;  // 0 to kMaxPriority, for the nodes that fit.
  std::vector<PluginWork> work;
};

struct BindCall {
  ObjectKey pod;
  Symbol uid;  // Empty means whichever pod has the name.
  Symbol node;
  bool dry_run = false;
};

// A node that kube-scheduler would clear for a pod, and how.
struct Candidate {
  Symbol node;
  std::vector<Symbol> victims;  // UIDs.
  int32_t budget_violations = 0;
};

struct PreemptCall {
  PodPtr pod;
  std::vector<Candidate> candidates;
};

}  // namespace berth
