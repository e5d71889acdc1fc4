#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "engine/cycle.h"

namespace berth {

// For a run of pods that are alike: the nodes that pass the local filters, by their class, each
// class as a heap by its local scores. A pod then costs a cycle over the classes, and not the
// nodes.
class NodeClasses {
 public:
  // `key` orders nodes by their local scores, which it holds in its upper half, and then by name.
  void Add(const Cycle& cycle, const NodeInfo& node, int64_t key);
  // The node that Best last returned, if it has not been taken since.
  const NodeInfo* chosen() const { return chosen_ != nullptr ? chosen_->front().second : nullptr; }
  // Call it when that node has changed, and add it again if it still passes.
  void TakeChosen();

  // Null if no node passes. It is an error if a plugin fails to score.
  absl::StatusOr<const NodeInfo*> Best(Cycle& cycle);

 private:
  using Heap = std::vector<std::pair<int64_t, const NodeInfo*>>;

  absl::flat_hash_map<NodeClass, Heap> heaps_;
  Heap* chosen_ = nullptr;
  NodeClass scratch_;
};

}  // namespace berth
