#include <algorithm>
#include <optional>

#include "kube/model/describe.h"
#include "plugins/api/registry.h"
#include "plugins/stock/cordon.h"

namespace berth {
namespace {

// Counts the PreferNoSchedule taints.
class SoftTaints final : public Tracker {
 public:
  explicit SoftTaints(const ClusterView& cluster) {
    for (const NodeInfo* node : cluster.nodes())
      count_ += node->tainted_or_cordoned() ? CountOn(&node->node()) : 0;
  }

  bool any() const { return count_ > 0; }
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind == Kind::kNode) count_ += CountOn(after) - CountOn(before);
  }

 private:
  static int64_t CountOn(const Object* node) {
    return node == nullptr
               ? 0
               : std::ranges::count(node->As<Node>()->taints, false, &Taint::BlocksScheduling);
  }

  int64_t count_ = 0;
};

// The toleration that was probably meant for the taint.
const Toleration* MeantFor(const Taint& taint, const Pod& pod) {
  const auto found = std::ranges::find_if(pod.tolerations, [&](const Toleration& t) {
    // team=web and team=data are two pools.
    return (t.key == taint.key || IsNearMiss(t.key.view(), taint.key.view())) &&
           (t.any_value || t.value.empty() || taint.value.empty() || t.value == taint.value ||
            taint.value == "true" || taint.value == "present" ||
            IsNearMiss(t.value.view(), taint.value.view()));
  });
  return found != pod.tolerations.end() ? &*found : nullptr;
}

Remedy FixToleration(const Toleration& written, const Taint& taint) {
  Toleration meant = written;
  std::vector<std::string> changes;
  if (written.key != taint.key) {
    changes.push_back(fmt::format(R"(key from "{}" to "{}")", written.key, taint.key));
    meant.key = taint.key;
  }
  if (!written.any_value && written.value != taint.value) {
    changes.push_back(fmt::format(R"(value from "{}" to "{}")", written.value, taint.value));
    meant.value = taint.value;
  }
  if (written.effect != TaintEffect::kAny && written.effect != taint.effect) {
    changes.push_back(
        fmt::format("effect from {} to {}", Describe(written.effect), Describe(taint.effect)));
    meant.effect = taint.effect;
  }
  return EditPod(fmt::format("change the toleration's {}, to match the taint {}",
                             fmt::join(changes, " and its "), Describe(taint)),
                 Effort::kTypo,
                 [=](Pod& pod) { std::ranges::replace(pod.tolerations, written, meant); });
}

// Tolerating the taint is harmless if the pod is what it reserves the node for: the pod asks for
// the node's devices, or selects only such nodes. Unset if it is never to be proposed.
std::optional<Effort> EffortOfTolerating(const Taint& taint, const CycleInput& input,
                                         const NodeInfo& node) {
  const Pod& pod = input.pod;
  bool has_devices = false;
  for (const auto& [resource, amount] : node.allocatable().others) {
    if (amount == 0 || !IsExtendedResource(resource)) continue;
    if (pod.Request(resource) > 0) return Effort::kEditPod;
    has_devices |= resource == taint.key || resource.view().ends_with("/gpu");
  }
  const bool reserved = has_devices || taint.key == names::kControlPlane ||
                        taint.key == "node-role.kubernetes.io/master" ||
                        taint.key == "CriticalAddonsOnly";
  const bool has_choice = std::ranges::any_of(input.cluster.nodes(), [&](const NodeInfo* other) {
    return pod.Selects(other->node()) &&
           std::ranges::count(other->node().taints, taint.key, &Taint::key) == 0;
  });
  if (has_choice) return reserved ? std::nullopt : std::optional(Effort::kRelax);
  const bool selects = !pod.node_selector.requirements.empty() || pod.required_node_affinity;
  return reserved && !selects ? Effort::kGiveUp : Effort::kEditPod;
}

Remedies RemediesForTaint(const Taint& taint, const CycleInput& input, const NodeInfo& node) {
  if (taint.MeansLeaving()) return {};
  if (taint.MeansUnhealthy()) {
    return {EditObject<Node>(
        fmt::format("bring node {} back to health, which clears {}", node.name(), taint.key),
        Effort::kChangeCluster, node.node().key, [key = taint.key](Node& edited) {
          std::erase_if(edited.taints, [&](const Taint& t) { return t.key == key; });
        })};
  }
  if (const Toleration* written = MeantFor(taint, input.pod))
    return {FixToleration(*written, taint)};
  const std::optional<Effort> effort = EffortOfTolerating(taint, input, node);
  if (!effort) return {};
  return {EditPod("add a toleration for the taint " + Describe(taint), *effort, [taint](Pod& pod) {
    pod.tolerations.push_back({.key = taint.key, .value = taint.value, .effect = taint.effect});
  })};
}

Findings ExplainTaints(const CycleInput& input, const NodeInfo& node) {
  const Pod& pod = input.pod;
  Findings findings;
  for (const Taint& taint : node.node().taints) {
    if (!taint.BlocksScheduling() || pod.Tolerates(taint)) continue;
    if (taint.key == names::kUnschedulable) {
      findings.push_back(CordonFinding(node));
      continue;
    }
    findings.push_back({fmt::format("taint {} is not tolerated", taint.key),
                        fmt::format("taint {} is not tolerated", Describe(taint)),
                        !taint.IsCondition() && MeantFor(taint, pod) != nullptr ? 0.0 : 1.0,
                        [&taint, input, &node] { return RemediesForTaint(taint, input, node); }});
  }
  return findings;
}

absl::StatusOr<Stages> PrepareTaintToleration(const CycleInput& input) {
  const Pod& pod = input.pod;
  const auto count_untolerated = [&pod](const NodeInfo& node) -> int64_t {
    if (!node.tainted_or_cordoned()) return 0;
    return std::ranges::count_if(node.node().taints, [&](const Taint& taint) {
      return !taint.BlocksScheduling() && !pod.Tolerates(taint);
    });
  };
  const auto score = [count_untolerated](NodeSpan nodes, std::span<int64_t> scores) {
    for (size_t i = 0; i < nodes.size(); ++i) scores[i] = count_untolerated(*nodes[i]);
    ScaleToHighest(scores);
    for (int64_t& untolerated : scores) untolerated = kMaxScore - untolerated;
    return absl::OkStatus();
  };
  return WithoutPodState(
      {.filter = EachNode([&pod](const NodeInfo& node) {
         return !node.tainted_or_cordoned() || pod.ToleratesTaintsOf(node.node())
                    ? Verdict::Fits()
                    : Verdict::Unresolvable("a taint is not tolerated");
       }),
       .score = score,
       .explain = [input](const NodeInfo& node) { return ExplainTaints(input, node); },
       .room = AnyNumber,
       .filter_is_local = true,
       // Otherwise each score is scaled by the highest.
       .score_is_local = !input.cluster.Track<SoftTaints>().any(),
       .classify = [count_untolerated](
                       const NodeInfo& node,
                       NodeClass& node_class) { node_class.push_back(count_untolerated(node)); }});
}

BERTH_REGISTER_PLUGIN_TYPE("TaintToleration",
                           PluginType::Of(PrepareTaintToleration, Origin::kStock));

}  // namespace
}  // namespace berth
