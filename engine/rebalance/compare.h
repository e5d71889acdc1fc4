#pragma once

#include <string>
#include <vector>

#include "engine/offline/simulation.h"
#include "engine/rebalance/measures.h"

namespace berth::rebalance {

// A cluster as it is, beside its pods scheduled afresh. It does not point into the cluster.
struct Comparison {
  enum class Change : uint8_t { kSame, kBetter, kWorse, kUnknown };
  struct Item {
    std::string subject;
    std::string today;  // Each is empty if the measure does not count it on that side.
    std::string replayed;
  };
  struct Row {
    std::string_view name;
    std::string title;
    int64_t today = 0;
    int64_t replayed = 0;
    Change change = Change::kSame;
    int64_t by_default = 0;   // Replayed under kube-scheduler's defaults.
    std::vector<Item> worse;  // Counted only in the replay.
    std::vector<Item> better;
    std::vector<Item> remaining;
  };
  struct Use {
    Resources requested;
    std::map<std::string, int64_t> pods;  // Those that keep it in use, by workload.
  };
  struct NodeUse {
    Symbol name;
    Symbol zone;
    Resources allocatable;
    Use today;
    Use replayed;
  };

  Symbol profile;
  int64_t replayed = 0;  // Pods.
  int64_t kept = 0;  // Those that no label would switch, other than DaemonSets' and static ones.
  // So many more pods than today have no node in the replay. What that leaves free is no gain.
  int64_t lost = 0;
  std::vector<Row> rows;
  std::vector<NodeUse> nodes;  // In name order.
};

// `offline` must serve every pod with `profile`. The cluster is left as it was.
Comparison Compare(OfflineCluster& offline, const Symbol& profile, const Symbol& group_domain,
                   const Progress& progress = {});

}  // namespace berth::rebalance
