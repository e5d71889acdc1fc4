#pragma once

#include <string>

#include "federation/reconcile/store.h"

namespace berth::federation {

// A copy, or some of its replicas, that the hub no longer asks for and that nothing allows Berth to
// remove. It stays until the hub asks for it again, or `berth prune` is told to delete it.
struct Orphan {
  Symbol cluster;
  ObjectId id;
  ObjectId workload;  // `id` itself, or the workload that it was sent with.
  ObjectId policy;
  std::string why;
  int64_t replicas = 0;
  int64_t wanted = 0;  // So many of the replicas are not orphaned.
  bool has_data = false;
  bool in_use = false;  // Pods there need it.

  Notice AsProblem() const {
    return {"Orphaned", fmt::format("{}: {} is left as it is: {}", cluster, id.InNamespace(), why),
            cluster};
  }
  bool operator==(const Orphan&) const = default;
};

}  // namespace berth::federation
