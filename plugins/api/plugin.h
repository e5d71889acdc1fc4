#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/model/cluster_view.h"
#include "kube/model/pod_claims.h"
#include "plugins/api/finding.h"

// The plugin API. A scheduling cycle for one pod runs these steps, each for all of the profile's
// plugins before the next:
//
//   1. Plugin::Prepare   kube-scheduler's PreFilter and PreScore. It returns the Stages below.
//   2. Stages::filter    Filter, on the nodes that the earlier plugins passed.
//   3. Stages::score     Score and NormalizeScore, on the nodes that passed all filters.
//   4. Tracker::Reserve  Reserve, if the cycle books a node. Stages::annotations go on the Binding.
//
// Most cycles are questions that book nothing, so Prepare and the stages must change nothing but
// their own captures. State that outlives a cycle belongs in a Tracker.
//
// One cluster's cycles run one at a time, under the engine's lock, so no hook may block or do I/O.
// A hook that returns an error or throws has failed, and the profile's onFailure applies.
namespace berth {

class Plugin;
struct PluginInputs;

inline constexpr int64_t kMaxScore = 100;

// A filter's answer for one node. kube-scheduler groups reasons by their text, and retries the pod
// whenever that text changes, so a reason must hold no node name and no changing number. The text
// must live as long as the Stages that returned it.
struct Verdict {
  std::string_view reason;
  bool resolvable = false;

  static Verdict Fits() { return {}; }
  // kube-scheduler's Unschedulable: evicting pods might make room.
  static Verdict Refused(std::string_view reason) { return {reason, true}; }
  // UnschedulableAndUnresolvable: no eviction would help.
  static Verdict Unresolvable(std::string_view reason) { return {reason, false}; }

  bool fits() const { return reason.empty(); }
};

// Each sets one result per node, and may be called several times in a cycle or not at all. After an
// error its results are ignored.
using FilterStage = std::function<absl::Status(NodeSpan, std::span<Verdict>)>;
using ScoreStage = std::function<absl::Status(NodeSpan, std::span<int64_t>)>;
// Updates what Prepare computed for one pod more or fewer on a node. It must use only its arguments
// and its captures. Returns false if it cannot, and Prepare is then called again.
using PodUpdate = std::function<bool(const Pod&, const NodeInfo&)>;

// Numbers that are equal for nodes which a plugin's stages cannot tell apart.
using NodeClass = std::vector<int64_t>;

// What a plugin does in one cycle. The stages capture what Prepare computed, in place of
// kube-scheduler's CycleState, and may point into the pod and the cluster. An unset stage is
// skipped.
struct Stages {
  FilterStage filter;  // The verdicts start as Fits.
  ScoreStage score;    // The scores start at 0, and must end from 0 to kMaxScore.
  Labels annotations;  // Written with the Binding, if this cycle's decision is bound.

  // The offline commands call these three.
  // For a node that `filter` refused, every check that it fails. The default is the verdict's
  // reason.
  std::function<Findings(const NodeInfo&)> explain;
  // For a pod that fits nowhere, sentences about the cluster as a whole.
  std::function<std::vector<std::string>()> notes;
  // For a node that `filter` passed, how many copies of the pod it would let on: at least 1. Leave
  // it unset if that depends on the copies on other nodes; they are then placed one by one.
  std::function<int64_t(const NodeInfo&)> room;

  // Promises that the stage's result for a node follows from the pod's spec, the Node objects and
  // the pods on that one node. A simulation then reuses it for the next pod with that spec. In
  // Berth's own tree it must also not read the pod's images, claims, preferences, pod affinity or
  // spread, so that more pods share a result.
  bool filter_is_local = false;
  bool score_is_local = false;

  // The next four are optional, and only make large simulations faster.
  //
  // For the stages that are not local: appends to the node's class. Nodes of one class must get the
  // same results. Once a pod like this one is placed, the next may change the class of no node but
  // the one that it goes to. The stages are then called for one node of each class.
  std::function<void(const NodeInfo&, NodeClass&)> classify;
  // In place of `score` there, if scores depend on how many nodes passed. It gets each class's
  // size.
  std::function<absl::Status(NodeSpan, std::span<const int32_t>, std::span<int64_t>)> score_classes;
  // As a QueueingHint. False promises that placing `other` can make no node pass, and no node fail
  // but its own, whatever else is placed first. It is called after the cycle has ended, so capture
  // by value.
  std::function<bool(const Pod& other)> depends_on;
  // In place of `room`, for a filter that depends on the copies on other nodes: how many copies it
  // would let on in all, if each of these nodes could take so many. Unset if it cannot say.
  std::function<std::optional<int64_t>(NodeSpan, std::span<const int64_t>)> total_room;

  // kube-scheduler's PreFilterExtensions. Preemption calls remove_pod for a victim and add_pod for
  // a nominated pod, and the other of the two to take that back. Afterwards only `filter` is
  // called, and must answer as it would after a new Prepare, without reading CycleInput::evicted.
  // If they are unset, Prepare is called again.
  PodUpdate add_pod;
  PodUpdate remove_pod;

  // For the node that was chosen, the devices of the pod's claims. Null leaves the choice to the
  // next plugin, and in the end to the first fit.
  std::function<dra::PodDevicesPtr(const NodeInfo&)> allocate;
};

// It is valid for as long as the Stages that were prepared from it.
struct CycleInput {
  const Pod& pod;  // It is on no node of `cluster`, even if it has a booking.
  const ClusterView& cluster;
  // In a what-if of preemption, the victims. They are on no node of `cluster`.
  std::span<const PlacedPod> evicted;
  // The profile's plugins whose LimitsGroupRoom is true.
  std::span<const std::shared_ptr<const Plugin>> group_room_filters;
  // The engine is placing all of the pod's group in one step, and so proves that the rest fit.
  bool whole_group = false;
  dra::AllocatedBy allocated_by = dra::AllocatedBy::kSimulation;
  // Stages::depends_on will be used. Otherwise it need not be set.
  bool wants_hints = false;
};

struct AnnotationPatch {
  ObjectKey pod;
  std::string if_version;  // The write is refused if the pod has changed since.
  Labels annotations;
};

// There is one instance for each profile that lists it, from the loading of the configuration to
// the next reload. It holds its arguments and nothing else, since it may serve several clusters.
class Plugin {
 public:
  virtual ~Plugin() = default;

  // Starts a cycle: for Filter, Prioritize, Bind or Preempt, for the requeuer, or offline.
  virtual absl::StatusOr<Stages> Prepare(const CycleInput& input) const = 0;

  // `berth serve` calls it 0.5 to 10 s after `pod`, or another pod of its controller or group, was
  // bound, changed or deleted. Returns the annotations that are out of date. They are written
  // later, and a write that fails causes another call.
  virtual std::vector<AnnotationPatch> SyncAnnotations(const Pod& pod,
                                                       const ClusterView& cluster) const;
  // Its name in SDK 0.1.0, which the default calls.
  virtual std::vector<AnnotationPatch> Upkeep(const Pod& /*pod*/,
                                              const ClusterState& /*cluster*/) const {
    return {};
  }

  // Whether GroupLocality should apply this plugin's `filter` and `room` when it counts how many of
  // a group's pods a node can take. Return true only if a node that is refused now would stay
  // refused as the group's pods are placed, which is not so for a spread constraint.
  virtual bool LimitsGroupRoom() const { return false; }

  // The kinds that the host should watch for it, the Prometheus queries that it should poll, and
  // the annotations that a snapshot must keep. See inputs.h. It is called once, after the factory.
  virtual PluginInputs Inputs() const;
};

// A stage from a function of one node, which returns a Verdict or a score.
template <typename OfNode>
auto EachNode(OfNode of_node) {
  using Result = std::invoke_result_t<OfNode&, const NodeInfo&>;
  return [of_node = std::move(of_node)](NodeSpan nodes, std::span<Result> results) mutable {
    for (size_t i = 0; i < nodes.size(); ++i) results[i] = of_node(*nodes[i]);
    return absl::OkStatus();
  };
}

// Sets add_pod and remove_pod for stages that have computed nothing from the placed pods.
inline Stages WithoutPodState(Stages stages) {
  stages.add_pod = stages.remove_pod = [](const Pod&, const NodeInfo&) { return true; };
  return stages;
}

// The `room` of a filter that ignores other pods.
inline int64_t AnyNumber(const NodeInfo& /*node*/) { return kMaxAmount; }

// Scales non-negative scores so that the highest becomes kMaxScore.
inline void ScaleToHighest(std::span<int64_t> scores) {
  const int64_t highest = scores.empty() ? 0 : std::ranges::max(scores);
  if (highest == 0) return;
  for (int64_t& score : scores) score = ShareOf(score, highest, kMaxScore);
}

// For a pod that can run nowhere as it is. There must be at least one finding.
inline Stages RefuseEverywhere(Findings findings) {
  return {.filter = EachNode([reason = findings.front().cause](const NodeInfo&) {
            return Verdict::Unresolvable(reason);
          }),
          .explain = [findings = std::move(findings)](const NodeInfo&) { return findings; }};
}

// For a pod whose annotation cannot be read.
inline Stages RefuseAnnotation(const Symbol& key, const absl::Status& error) {
  return RefuseEverywhere(
      {{Message(error), Message(error), 1, [key] {
          return Remedies{EditPod(fmt::format("correct or remove the annotation {}", key),
                                  Effort::kTypo, [key](Pod& pod) { pod.annotations.Erase(key); })};
        }}});
}

// The simple form, for a plugin that only scores and needs nothing but the pod and one node.
class ScorePlugin : public Plugin {
 public:
  virtual absl::StatusOr<int64_t> Score(const Pod& pod, const NodeInfo& node) const = 0;

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const final {
    return Stages{.score = [this, &pod = input.pod](NodeSpan nodes, std::span<int64_t> scores) {
      for (size_t i = 0; i < nodes.size(); ++i) {
        BERTH_ASSIGN_OR_RETURN(scores[i], Score(pod, *nodes[i]));
      }
      return absl::OkStatus();
    }};
  }
};

}  // namespace berth
