#pragma once

#include <optional>
#include <vector>

#include "plugins/api/plugin.h"
#include "proto/stock_args.pb.h"

// What the two resource scores have in common.
namespace berth {

struct ScoredResource {
  Symbol name;
  int64_t weight = 1;
};

// Defaults to CPU and memory.
absl::StatusOr<std::vector<ScoredResource>> ScoredResourcesFrom(
    const google::protobuf::RepeatedPtrField<v1::ResourceWeight>& messages);

// Those that count for this pod: an extended resource does only if the pod asks for it.
std::vector<ScoredResource> ScoredFor(const Pod& pod, std::vector<ScoredResource> resources);

}  // namespace berth
