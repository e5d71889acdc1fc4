#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace berth::federation {

// One cluster's part of one workload.
struct ReplicaCounts {
  int64_t share = 0;       // What the plan wants here.
  int64_t replicas = 0;    // What the copy asks for.
  int64_t ready = 0;       // At most so many are ready.
  int64_t serving = 0;     // At least so many are, and will stay so.
  int64_t expendable = 0;  // So many can go before a ready one might.
  bool certain = false;    // Otherwise `ready` and `expendable` may be out of date.
  bool lowered = false;    // A user has lowered the total since this copy last had its share.
  bool has_data = false;
};

// The count that each copy may have next. It grows at once. It shrinks as far as ready replicas
// elsewhere make up the total, and never with data. Once the total is lowered it shrinks with data
// too, and its unready replicas need no replacement.
std::vector<int64_t> NextCounts(std::span<const ReplicaCounts> counts_by_copy, int64_t total);

}  // namespace berth::federation
