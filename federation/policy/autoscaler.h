#pragma once

#include <vector>

#include "federation/policy/json.h"
#include "federation/policy/policy.h"

namespace berth::federation {

// What the federation reads of a HorizontalPodAutoscaler, with Kubernetes' defaults.
struct AutoscalerSpec {
  struct Rate {
    bool percent = false;  // Otherwise pods.
    int64_t value = 0;
    absl::Duration period;
  };
  // For one direction.
  struct Rules {
    absl::Duration window;
    std::vector<Rate> rates;  // With none, it is disabled.
    bool takes_least = false;
  };

  static AutoscalerSpec Parse(std::string_view json);

  // `ns` is the autoscaler's.
  bool Scales(const Resource& workload, const Symbol& ns) const {
    return workload.kind == target_kind && workload.key == ObjectKey{ns, target_name};
  }
  // A count of 0 turns autoscaling off, as in Kubernetes.
  int64_t Bound(int64_t total) const { return total == 0 ? 0 : std::clamp(total, min, max); }

  Symbol target_kind;
  Symbol target_name;
  int64_t min = 1;
  int64_t max = 1;
  Rules up;
  Rules down;
};

// A member's copy, which reads the metrics there and scales nothing.
std::string AsReportingAutoscaler(std::string_view json);
// The same for manifests that no controller looks after: it scales within its part of the bounds.
std::string WithBounds(std::string_view json, int64_t min, int64_t max);

}  // namespace berth::federation
