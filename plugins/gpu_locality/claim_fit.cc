#include "plugins/gpu_locality/claim_fit.h"

#include "plugins/gpu_locality/device_choice.h"

namespace berth::gpu {
namespace {

using dra::Allocator;

bool MayGetSeveral(const dra::PodClaims& claims) {
  int64_t most = 0;
  for (const DeviceRequest& request : claims.extended) most = SaturatingAdd(most, request.count);
  for (const dra::PodClaims::Use& use : claims.uses) {
    if (!use.source) return true;
    for (const std::vector<dra::Request>& alternatives : use.spec->requests) {
      const bool several =
          std::ranges::any_of(alternatives, [](auto& each) { return each.all || each.count > 1; });
      most = SaturatingAdd(most, several ? 2 : 1);
    }
  }
  return most > 1;
}

}  // namespace

std::shared_ptr<ClaimFit> ClaimFit::For(const CycleInput& input) {
  dra::PodClaims claims = dra::PodClaims::Of(input.pod, input.cluster, input.allocated_by);
  if (claims.empty() || !claims.errors.empty() || !claims.unjudged.empty()) return nullptr;
  return std::make_shared<ClaimFit>(input.cluster, std::move(claims));
}

ClaimFit::ClaimFit(const ClusterView& cluster, dra::PodClaims claims)
    : cluster_(cluster),
      claims_(std::move(claims)),
      topologies_(cluster.Track<Topologies>()),
      answers_(cluster.Track<Answers>().For(claims_)),
      may_get_several_(MayGetSeveral(claims_)) {}

std::optional<Closeness> ClaimFit::Run(Allocator& allocator, const NodeInfo& node) const {
  const Symbol& text = node.node().annotations[names::kGpuTopology];
  const Topology* topology =
      !text.empty() && topologies_.Of(text).ok() ? &topologies_.Of(text)->topology() : nullptr;
  return (claims_.by_berth ? ChooseDevices : WorstOfAnyPick)(allocator, claims_, topology);
}

std::optional<Closeness> ClaimFit::WorstLinkOn(const NodeInfo& node) {
  if (!may_get_several_) return std::nullopt;
  if (const std::optional<Closeness>* known = answers_->Find(node)) return *known;
  if (budget_ < 0) return kAcrossSockets;
  Allocator allocator(claims_, node, cluster_, budget_);
  const Allocator::Outcome outcome = allocator.FirstFit();
  // DynamicResources refuses a node that lacks the devices.
  std::optional<Closeness> worst;
  if (outcome == Allocator::Outcome::kAllocated) worst = Run(allocator, node);
  if (outcome == Allocator::Outcome::kTooCostly || budget_ < 0) return kAcrossSockets;
  return answers_->Set(node, worst);
}

dra::PodDevicesPtr ClaimFit::Allocate(const NodeInfo& node) {
  int64_t budget = Allocator::kBudget;
  Allocator allocator(claims_, node, cluster_, budget);
  if (allocator.FirstFit() != Allocator::Outcome::kAllocated) return nullptr;
  Run(allocator, node);
  return allocator.Result();
}

}  // namespace berth::gpu
