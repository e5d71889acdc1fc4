#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <functional>
#include <string>

#include "plugins/api/plugin.h"

namespace berth {

struct NodeResult {
  int64_t score = 0;
  std::string refusal;
  bool resolvable = false;
};

// By node name. Verdicts point into the results, which must not move as more are added.
using NodeResults = absl::StatusOr<absl::node_hash_map<Symbol, NodeResult>>;

// A plugin that needs I/O to answer. The live engine calls it before a cycle, with no lock held.
// Offline, blocking does no harm, so the stages call it for the nodes that reach them.
class RemotePlugin : public Plugin {
 public:
  // It asks about those of its nodes whose names are wanted, and makes no call if none is.
  using PreparedCall = std::function<NodeResults(const std::function<bool(const Symbol&)>& wanted)>;

  // The call copies all that it needs, so it may run while the cluster changes.
  virtual PreparedCall PrepareCall(const Pod& pod, NodeSpan nodes,
                                   const ClusterView& cluster) const = 0;
  // The pod, as it was scheduled, is now bound. It is called under the lock, so it must not block.
  virtual void OnBound(const PodPtr& pod, const Symbol& node) const = 0;

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const final;
  // They point to `results`.
  static Stages StagesFrom(const NodeResults& results);
};

// Adds `more` to `results`. If either is a failure, so is the sum.
void AddResults(NodeResults more, NodeResults& results);

// What a profile's remote plugins answered for one pod. One that is not listed is skipped.
struct RemoteResults {
  struct Answer {
    NodeResults results{absl::in_place};
    absl::Duration time;
  };

  absl::flat_hash_map<Symbol, Answer> by_plugin;

  // A copy in which the nodes with a resolvable refusal pass.
  RemoteResults WithoutResolvable() const;
};

}  // namespace berth
