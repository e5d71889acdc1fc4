#include <algorithm>

#include "plugins/api/registry.h"
#include "plugins/api/volume_findings.h"
#include "plugins/stock/claim_faults.h"

namespace berth {
namespace {

// The zone and region labels of the pod's bound volumes.
class VolumeZones {
 public:
  explicit VolumeZones(const CycleInput& input) : faults_(MissingClaims(input)) {
    for (const PodClaim& use : input.pod.claims) {
      // kube-scheduler does not look at the labels of an ephemeral volume.
      const auto* claim =
          use.ephemeral ? nullptr : input.cluster.Find<Claim>({input.pod.key.ns, use.name});
      if (claim == nullptr) continue;
      if (const auto* volume = input.cluster.Find<Volume>({.name = claim->volume})) {
        bound_.push_back({claim, volume});
      } else if (const auto fault = FaultOfUnbound(*claim, input.cluster)) {
        faults_.push_back(FindingOf(*fault, input.pod, input.cluster));
      }
    }
  }

  Verdict Check(const NodeInfo& node) const {
    if (!faults_.empty()) return Verdict::Unresolvable(faults_.front().cause);
    const auto allows = [&](const PodVolumes::Bound& use) {
      return use.volume->ZoneAllows(node.node());
    };
    return std::ranges::all_of(bound_, allows)
               ? Verdict::Fits()
               : Verdict::Unresolvable("a volume is in another zone");
  }

  Findings Explain(const NodeInfo& node) const {
    Findings findings = faults_;
    for (const PodVolumes::Bound& use : bound_) {
      if (!use.volume->ZoneAllows(node.node()))
        findings.push_back(FindingOf({PodVolumes::Conflict::Why::kZone, &use}, node));
    }
    return findings;
  }

 private:
  static std::optional<PodVolumes::ClaimError> FaultOfUnbound(const Claim& claim,
                                                              const ClusterView& cluster) {
    using Fault = PodVolumes::Fault;
    const Symbol& name = claim.key.name;
    if (!claim.volume.empty()) return {{Fault::kNoVolume, name, claim.volume}};
    const StorageClass* storage_class = cluster.Track<VolumeAssumptions>().ClassOf(claim);
    if (storage_class != nullptr && storage_class->waits_for_consumer) return std::nullopt;
    const Symbol class_name = claim.storage_class.value_or(Symbol());
    if (storage_class == nullptr && !class_name.empty())
      return {{Fault::kNoClass, name, class_name}};
    return {{Fault::kUnboundImmediate, name}};
  }

  Findings faults_;
  std::vector<PodVolumes::Bound> bound_;
};

absl::StatusOr<Stages> PrepareVolumeZone(const CycleInput& input) {
  if (input.pod.claims.empty()) return WithoutPodState({});
  const auto zones = std::make_shared<const VolumeZones>(input);
  return Stages{.filter = EachNode([zones](const NodeInfo& node) { return zones->Check(node); }),
                .explain = [zones](const NodeInfo& node) { return zones->Explain(node); }};
}

BERTH_REGISTER_PLUGIN_TYPE("VolumeZone", PluginType::Of(PrepareVolumeZone, Origin::kStock));

}  // namespace
}  // namespace berth
