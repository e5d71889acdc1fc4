#pragma once

#include <memory>
#include <optional>

#include "kube/model/device_allocator.h"
#include "plugins/api/plugin.h"
#include "plugins/gpu_locality/topologies.h"

namespace berth::gpu {

// The links between the GPUs that one pod would get through DRA.
class ClaimFit {
 public:
  // Null if the pod has no claims, or none that Berth can judge.
  static std::shared_ptr<ClaimFit> For(const CycleInput& input);

  ClaimFit(const ClusterView& cluster, dra::PodClaims claims);

  // Unset if it would get fewer than two there.
  std::optional<Closeness> WorstLinkOn(const NodeInfo& node);
  dra::PodDevicesPtr Allocate(const NodeInfo& node);

 private:
  using Answers = dra::NodeAnswers<dra::PodClaims, std::optional<Closeness>>;

  std::optional<Closeness> Run(dra::Allocator& allocator, const NodeInfo& node) const;

  const ClusterView& cluster_;
  const dra::PodClaims claims_;
  const Topologies& topologies_;
  const std::shared_ptr<Answers::Table> answers_;
  const bool may_get_several_;
  int64_t budget_ = dra::Allocator::kBudget;
};

}  // namespace berth::gpu
