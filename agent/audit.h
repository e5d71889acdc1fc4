#pragma once

#include <vector>

#include "agent/usage.h"

namespace berth::agent {

// The worst link among the GPUs of a pod that has several.
struct AuditResult {
  PodGpus pod_gpus;
  gpu::Closeness predicted = gpu::kAcrossSockets;
  gpu::Closeness real = gpu::kAcrossSockets;
};

// Judges the pods that got their GPUs between two looks at the node. The prediction is
// GpuLocality's, made again from `before`, which is what the scheduler had been told. It is never
// below the link that the pod insisted on, since the scheduler promised that.
std::vector<AuditResult> Audit(const gpu::Topology& topology, const Node& node,
                               const Symbol& resource, const Usage& before, const Usage& after);

}  // namespace berth::agent
