#pragma once

#include <list>
#include <optional>
#include <vector>

#include "engine/local_results.h"
#include "engine/node_classes.h"

namespace berth {

// Keeps the results of the local filters and scores for each pod spec, so that the next pod with
// that spec runs them only on the nodes that have changed since. It serves one cluster, and must be
// cleared before a profile that it has seen is destroyed.
class EquivalenceCache {
 public:
  // It drops the spec that was used longest ago once it has this many nodes' results in all. Each
  // takes up to 16 bytes.
  explicit EquivalenceCache(size_t max_results) : max_results_(max_results) {}

  // The results for the cycle's pod, brought up to date. They are valid until the next call. It is
  // an error if a plugin fails to score.
  absl::StatusOr<LocalResults*> Lookup(Cycle& cycle);
  // The classes of the nodes in what Lookup last returned, for the same cycle. Null until many pods
  // in a row have been alike, and if a plugin has no classes.
  NodeClasses* ClassesFor(const Cycle& cycle, LocalResults& results);
  // Call it after any change to the cluster other than placing the pod that was last looked up.
  void ForgetClasses() { run_ = {}; }
  void Clear() {
    entries_.clear();
    ForgetClasses();
  }

 private:
  struct Entry {
    const Profile* profile = nullptr;
    std::vector<bool> local_stages;
    PodSpec spec;  // See LocalSpecOf.
    // In ChangedNodes.
    std::optional<size_t> position;
    size_t node_edits = 0;
    LocalResults results;
  };
  // The pods that have come last, and are alike.
  struct Run {
    std::optional<Pod> pod;
    std::vector<bool> local_stages;
    size_t placed = 0;
    size_t position = 0;  // In ChangedNodes.
    std::optional<NodeClasses> classes;
  };

  // Without what the local stages do not read, so that more workloads share an entry.
  static PodSpec LocalSpecOf(const Cycle& cycle);
  Entry& FindOrAdd(const Cycle& cycle);

  const size_t max_results_;
  std::list<Entry> entries_;  // The one that was used last is first.
  Run run_;
};

}  // namespace berth
