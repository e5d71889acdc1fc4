#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/policy/json.h"
#include "federation/reconcile/store.h"

namespace berth::federation {

// The reason of a cluster that a policy sends objects, and no workload.
inline constexpr std::string_view kHasObjects = "it is sent the objects";

// A temporary cap on a member's share, set when its replicas stayed Pending.
struct Limit {
  int64_t replicas = 0;
  Notice why;
  absl::Time until;
};

// The status of a workload's Federated object. A new leader resumes from it.
struct WorkloadStatus {
  struct ClusterStatus {
    Symbol name;
    int64_t share = 0;
    int64_t replicas = 0;
    int64_t ready = 0;
    std::string reason;
    std::optional<Limit> limit;
    std::string job;  // Sent, Complete or Failed.
  };

  std::string phase;
  int64_t desired = 0;
  std::vector<ClusterStatus> clusters;  // In name order.
  std::vector<Notice> problems;
  std::string selector;
  std::string revision;
  Symbol source_uid;
  int64_t lowered_from = 0;  // The total before a user lowered it, until every copy is updated.
  bool applied = false;
  bool ready = false;

  // Reads only the fields that a new leader needs.
  static WorkloadStatus Parse(std::string_view json);

  const ClusterStatus* Find(const Symbol& cluster) const;
  int64_t Sum(int64_t ClusterStatus::* count) const;
  // "a=5, b=3"
  std::string DescribeShares() const;
};

}  // namespace berth::federation
