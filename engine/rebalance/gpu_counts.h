#pragma once

#include "kube/model/cluster_view.h"

// GPUs, whoever makes them: a resource named VENDOR/gpu, or the devices of a DRA driver gpu.VENDOR.
namespace berth::rebalance {

struct GpuCount {
  int64_t total = 0;
  int64_t free = 0;
};

GpuCount GpusOf(const NodeInfo& node, const ClusterView& cluster);
// Each device of a claim counts as one.
int64_t GpusAskedBy(const Pod& pod, const ClusterView& cluster);

}  // namespace berth::rebalance
