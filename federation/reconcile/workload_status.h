#pragma once

#include <optional>
#include <string>
#include <vector>

#include "federation/policy/json.h"
#include "federation/reconcile/store.h"

namespace berth::federation {

// How many replicas a member has shown that it will take, whatever its counted room says.
struct Limit {
  int64_t replicas = 0;
  Notice why;
  absl::Time until;
};

// Where a workload stands. It is the status of its Federated object, and all that a new leader
// knows of its past.
struct WorkloadStatus {
  struct Part {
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
  std::vector<Part> clusters;  // In name order.
  std::vector<Notice> problems;
  std::string selector;
  std::string revision;
  Symbol source_uid;
  int64_t lowered_from = 0;  // The total before a user lowered it, until every copy knows.
  bool applied = false;
  bool ready = false;

  // Only what is needed to carry on.
  static WorkloadStatus FromStatus(std::string_view status);

  const Part* Find(const Symbol& cluster) const;
  int64_t Sum(int64_t Part::* count) const;
  // "a=5, b=3"
  std::string DescribeShares() const;
};

}  // namespace berth::federation
