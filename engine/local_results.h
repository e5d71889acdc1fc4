#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "engine/cycle.h"

namespace berth {

// What the local filters and scores say of each node, for one pod spec.
class LocalResults {
 public:
  // Runs them on these nodes. It is an error if a plugin fails to score.
  absl::Status Update(Cycle& cycle, NodeSpan nodes);
  // On every node, from scratch.
  absl::Status Reset(Cycle& cycle);

  bool Passes(const NodeInfo& node) const { return results_[node.index()] >= 0; }
  // Of the cluster's nodes, in their order.
  NodeSpan Passing(const ClusterView& cluster);
  // The reasons last until the next Reset.
  Cycle::Filtered Filter(NodeSpan nodes) const;

  // For a node that passes. It orders nodes by their total score and then by name, and is one
  // number so that the many ties cost no comparison of names.
  int64_t SortKey(const NodeInfo& node, int64_t other_scores = 0) const {
    return (other_scores << kScoreShift) + results_[node.index()];
  }
  static int64_t ScoreIn(int64_t sort_key) { return sort_key >> kScoreShift; }

 private:
  static constexpr int kScoreShift = 32;

  struct Reason {
    const ProfilePlugin* by = nullptr;
    std::string text;
    bool resolvable = false;
  };

  int64_t NumberOf(const Cycle::Refusal& refusal);
  void Set(const NodeInfo& node, int64_t result);

  // By node index: the SortKey, or -1 - i for a node that is refused for reasons_[i].
  std::vector<int64_t> results_;
  std::deque<Reason> reasons_;
  std::optional<std::vector<const NodeInfo*>> passing_;
};

}  // namespace berth
