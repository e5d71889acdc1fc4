#include <algorithm>
#include <map>

#include "base/text.h"
#include "kube/model/capacity_ledger.h"
#include "kube/model/describe.h"
#include "kube/model/version.h"
#include "plugins/api/registry.h"
#include "plugins/api/volume_findings.h"
#include "plugins/stock/claim_faults.h"

namespace berth {
namespace {

// Whether each claim has a volume within the node's reach, or can be given one there.
class VolumeBinding {
 public:
  explicit VolumeBinding(const CycleInput& input)
      : input_(input),
        ledger_(input.cluster.Track<CapacityLedger>()),
        volumes_(input.cluster.Track<VolumeAssumptions>().Resolve(input.pod)),
        faults_(ForeignClaims(input)) {
    for (const auto& [claim, volume] : volumes_.bound) {
      if (claim->lost)
        volumes_.errors.push_back({PodVolumes::Fault::kNoVolume, claim->key.name, claim->volume});
      if (claim->binding)
        volumes_.errors.push_back({PodVolumes::Fault::kUnboundImmediate, claim->key.name});
    }
    for (const PodVolumes::ClaimError& error : volumes_.errors)
      faults_.push_back(FindingOf(error, input.pod, input.cluster));
  }

  Verdict Check(const NodeInfo& node) const {
    if (!faults_.empty()) return Verdict::Unresolvable(faults_.front().cause);
    const PodVolumes::NodeFit node_fit = volumes_.On(node.node());
    for (const PodVolumes::Conflict& conflict : node_fit.conflicts) {
      if (IsOurs(conflict)) return Verdict::Unresolvable(conflict.Reason());
    }
    const auto too_large = [&](const auto* delayed) {
      return delayed->claim->bytes > LargestVolume(*delayed, node);
    };
    return std::ranges::any_of(node_fit.to_provision, too_large)
               ? Verdict::Unresolvable("not enough storage for a claim")
               : Verdict::Fits();
  }

  Findings Explain(const NodeInfo& node) const {
    Findings findings = faults_;
    const PodVolumes::NodeFit node_fit = volumes_.On(node.node());
    for (const PodVolumes::Conflict& conflict : node_fit.conflicts) {
      if (IsOurs(conflict)) findings.push_back(FindingOf(conflict, node));
    }
    for (const PodVolumes::Delayed* delayed : node_fit.to_provision) {
      const int64_t largest = LargestVolume(*delayed, node);
      if (delayed->claim->bytes > largest) findings.push_back(ShortageOf(*delayed, largest));
    }
    return findings;
  }

  std::vector<std::string> Notes() const {
    std::vector<std::string> notes;
    for (const PodVolumes::Bound& bound : volumes_.bound) {
      bool reached = false;
      bool selected = false;
      for (const NodeInfo* node : input_.cluster.nodes()) {
        if (!bound.volume->AffinityAllows(node->node()) || !bound.volume->ZoneAllows(node->node()))
          continue;
        reached = true;
        selected |= input_.pod.Selects(node->node());
      }
      if (selected) continue;
      notes.push_back(fmt::format(
          "The volume of claim {} {}.", Quoted(bound.claim->key.name.view()),
          reached
              ? "is in one zone or place, and the pod's node selector or affinity asks for another"
              : "is within no node's reach"));
    }
    const auto add_near_volumes = [&](const Claim* claim) {
      if (claim != nullptr && claim->volume.empty())
        std::ranges::move(DescribeNearVolumes(*claim, input_.cluster), std::back_inserter(notes));
    };
    for (const PodVolumes::ClaimError& error : volumes_.errors)
      add_near_volumes(input_.cluster.Find<Claim>({input_.pod.key.ns, error.claim}));
    for (const PodVolumes::Delayed& delayed : volumes_.delayed) {
      if (!delayed.has_candidates() && !delayed.storage_class->CanProvision())
        add_near_volumes(delayed.claim);
    }
    return notes;
  }

  bool HasDelayedClaims() const { return !volumes_.delayed.empty(); }

  // StorageCapacityScoring with its default shape: the more is left of a class, the better. Claims
  // that take existing volumes outrank those that would be provisioned.
  int64_t Score(const NodeInfo& node) const {
    const auto existing = volumes_.MatchOn(node.node());
    const bool takes_existing = std::ranges::count(existing, nullptr) < std::ssize(existing);
    std::map<Symbol, std::pair<int64_t, int64_t>> by_class;  // Requested, and capacity.
    for (size_t i = 0; i < existing.size(); ++i) {
      const PodVolumes::Delayed& delayed = volumes_.delayed[i];
      const Symbol& name = delayed.storage_class->key.name;
      if (takes_existing ? existing[i] == nullptr : !ledger_.Limits(*delayed.storage_class))
        continue;
      auto& [requested, capacity] = by_class[name];
      requested = SaturatingAdd(requested, delayed.claim->bytes);
      if (takes_existing) {
        capacity = SaturatingAdd(capacity, existing[i]->bytes);
        continue;
      }
      for (const StorageCapacity* segment : ledger_.SegmentsOf(name, node.node()))
        capacity = std::max(capacity, segment->free_bytes.value_or(0));
    }
    int64_t sum = 0;
    for (const auto& [name, use] : by_class) {
      if (use.first < use.second) sum += kMaxScore - ShareOf(use.first, use.second, kMaxScore);
    }
    const auto classes = std::ssize(by_class);
    return classes == 0 ? 0 : (2 * sum + classes) / (2 * classes);
  }

 private:
  // Zone labels are VolumeZone's to check.
  static bool IsOurs(const PodVolumes::Conflict& conflict) {
    return conflict.why != PodVolumes::Conflict::Why::kZone;
  }

  // Each claim is compared with the capacity on its own. -1 if none is published for the node.
  int64_t LargestVolume(const PodVolumes::Delayed& delayed, const NodeInfo& node) const {
    if (!ledger_.Limits(*delayed.storage_class)) return kMaxAmount;
    int64_t largest = -1;
    for (const StorageCapacity* segment :
         ledger_.SegmentsOf(delayed.storage_class->key.name, node.node())) {
      largest =
          std::max(largest, segment->largest_volume.value_or(segment->free_bytes.value_or(-1)));
    }
    return largest;
  }

  static Finding ShortageOf(const PodVolumes::Delayed& delayed, int64_t largest) {
    const Claim& claim = *delayed.claim;
    const Symbol& storage_class = delayed.storage_class->key.name;
    return {
        fmt::format("not enough storage of class {}", storage_class),
        fmt::format("claim {}: asks {} of class {}, {}", Quoted(claim.key.name.view()),
                    FormatBytes(claim.bytes), storage_class,
                    largest < 0 ? "which has no capacity here" : FormatBytes(largest) + " free"),
        largest <= 0 ? 1 : 1 - static_cast<double>(largest) / static_cast<double>(claim.bytes),
        [&claim, largest] {
          return largest > 0 ? Remedies{ShrinkClaim(claim, largest)} : Remedies{};
        }};
  }

  const CycleInput input_;
  const CapacityLedger& ledger_;
  PodVolumes volumes_;
  Findings faults_;
};

absl::StatusOr<Stages> PrepareVolumeBinding(const CycleInput& input) {
  if (input.pod.claims.empty()) return WithoutPodState({});
  const auto binding = std::make_shared<const VolumeBinding>(input);
  ScoreStage score;
  if (binding->HasDelayedClaims() && KubernetesMinor(input.cluster) >= 37)
    score = EachNode([binding](const NodeInfo& node) { return binding->Score(node); });
  return Stages{
      .filter = EachNode([binding](const NodeInfo& node) { return binding->Check(node); }),
      .score = std::move(score),
      .explain = [binding](const NodeInfo& node) { return binding->Explain(node); },
      .notes = [binding] { return binding->Notes(); }};
}

BERTH_REGISTER_PLUGIN_TYPE("VolumeBinding", PluginType::Of(PrepareVolumeBinding, Origin::kStock));

}  // namespace
}  // namespace berth
