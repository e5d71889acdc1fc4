#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "engine/node_classes.h"

namespace berth {

// Caches the results of the local filters and scores for each pod spec, so that the next pod with
// that spec runs them only on the nodes that have gained a pod since. The nodes must not change
// while it is in use.
class EquivalenceCache {
 public:
  struct Entry {
    // Orders nodes by their total score and then by name. It is one number, so that the many ties
    // cost no comparison of names.
    int64_t SortKey(const NodeInfo& node, int64_t other_scores) const {
      return (other_scores << 32) + local_keys[node.index()];
    }

    const Profile* profile = nullptr;
    std::vector<bool> local_stages;
    PodSpec spec;  // See LocalSpecOf.
    size_t changes_seen = 0;
    std::vector<const NodeInfo*> nodes;  // Those that pass the local filters.
    // By node index: its position in `nodes`, and its SortKey with only the local scores.
    std::vector<int32_t> positions;
    std::vector<int64_t> local_keys;
  };

  explicit EquivalenceCache(const ClusterView& cluster);

  // The entry for the cycle's pod, brought up to date. It is valid until the next call. It is an
  // error if a plugin fails to score; call Clear then.
  absl::StatusOr<const Entry*> Lookup(Cycle& cycle);
  // The classes of the entry that Lookup last returned, for the same cycle. Null until many pods in
  // a row have been alike, and if a plugin has no classes.
  NodeClasses* ClassesFor(const Cycle& cycle, const Entry& entry);
  // Call it for each pod that is placed, and Clear for any other change of the pods.
  void PodPlacedOn(const NodeInfo& node) { changed_.push_back(&node); }
  void Clear() {
    entries_.clear();
    run_ = {};
  }

 private:
  // The pods that have come last, and are alike.
  struct Run {
    std::optional<Pod> pod;
    std::vector<bool> local_stages;
    size_t first_change = 0;
    size_t changes_seen = 0;
    std::optional<NodeClasses> classes;
  };

  // Without what the local stages do not read, so that more workloads share an entry.
  PodSpec LocalSpecOf(const Cycle& cycle) const;
  absl::Status Evaluate(NodeSpan changed, Cycle& cycle, Entry& entry) const;

  const ClusterView& cluster_;
  std::vector<int64_t> tie_breaks_;          // By node index; highest for the first name.
  absl::flat_hash_set<Symbol> held_images_;  // By any node.
  std::vector<const NodeInfo*> changed_;
  std::deque<Entry> entries_;
  Run run_;
};

}  // namespace berth
