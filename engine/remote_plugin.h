#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <string>

#include "plugins/api/plugin.h"

namespace berth {

struct NodeResult {
  int64_t score = 0;
  std::string refusal;
  bool resolvable = false;
};

// By node name.
using NodeResults = absl::StatusOr<absl::flat_hash_map<Symbol, NodeResult>>;

// A plugin that needs I/O to answer. The live engine calls it before a cycle, with no lock held.
// Offline, blocking does no harm, so the cycle's first stage calls it.
class RemotePlugin : public Plugin {
 public:
  using PreparedCall = std::function<NodeResults()>;

  // The call copies all that it needs, so it may run while the cluster changes.
  virtual PreparedCall PrepareCall(const Pod& pod, NodeSpan nodes) const = 0;

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const final;
  // They point to `results`.
  static Stages StagesFrom(const NodeResults& results);
};

// What a profile's remote plugins answered for one pod. One that is not listed is skipped.
struct RemoteResults {
  struct Answer {
    NodeResults results;
    absl::Duration time;
  };

  absl::flat_hash_map<Symbol, Answer> by_plugin;

  // A copy in which the nodes with a resolvable refusal pass.
  RemoteResults WithoutResolvable() const;
};

}  // namespace berth
