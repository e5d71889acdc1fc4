#pragma once

#include <map>
#include <span>
#include <vector>

#include "plugins/api/plugin.h"
#include "plugins/stock/spread_index.h"

namespace berth {

// A pod's hard topology spread constraints, or its soft ones, and the pods that each counts.
class SpreadCounts {
 public:
  // With `needs_all_keys`, a node that lacks any constraint's label takes no part in the others.
  SpreadCounts(const CycleInput& input, std::vector<SpreadConstraint> constraints,
               bool needs_all_keys);

  // For hard constraints.
  Verdict Check(const NodeInfo& node) const;
  Findings Explain(const NodeInfo& node) const;
  // Counts one pod more (1) or fewer (-1) on the node.
  void Update(const Pod& pod, const NodeInfo& node, int64_t change);
  std::optional<int64_t> TotalRoom(NodeSpan nodes, std::span<const int64_t> rooms) const;
  // For soft ones. Each node stands for so many as `sizes` says, or if that is empty, for itself.
  absl::Status Score(NodeSpan nodes, std::span<const int32_t> sizes,
                     std::span<int64_t> scores) const;
  // For either.
  void Classify(const NodeInfo& node, NodeClass& node_class) const;

 private:
  struct ConstraintCounts {
    SpreadConstraint constraint;
    DomainCounts pods;
    SpreadIndex::ScopePtr scope;
    std::vector<int64_t> on_node;  // By NodeIndex. In place of `pods`, if by_node().
    int64_t own = 0;               // 1 if the pod counts itself.
    int64_t min_count = 0;
    // How many eligible domains have each count. The first Update fills it.
    std::map<int64_t, int64_t> domains_by_count;

    // A preference over hostnames looks at each node alone, even if two have the same label.
    bool by_node() const { return !constraint.hard && constraint.topology_key == names::kHostname; }
    bool Includes(const NodeInfo& node) const { return scope->included[node.index()] != 0; }
    int64_t MatchingOn(const NodeInfo& node) const {
      return by_node() ? on_node[node.index()] : pods[node];
    }
    int64_t CountDomains(NodeSpan nodes, std::span<const int32_t> sizes,
                         std::span<const size_t> among) const;
    int64_t SkewWith(const NodeInfo& node) const { return pods[node] + own - min_count; }
  };

  bool HasRequiredKeys(const NodeInfo& node) const;
  void CountPods(ConstraintCounts& counts) const;
  static void FindMinCount(ConstraintCounts& counts);

  const CycleInput input_;
  std::vector<ConstraintCounts> counts_;
};

}  // namespace berth
