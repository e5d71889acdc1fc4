#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/model/cluster_state.h"
#include "plugins/api/finding.h"

namespace berth {

inline constexpr int64_t kMaxScore = 100;

// A filter's answer for one node. kube-scheduler counts reasons by their text and retries a pod
// whenever it changes, so a reason names no node and holds no figure that moves. The text must live
// as long as the Stages that gave it.
struct Verdict {
  std::string_view reason;
  bool resolvable = false;

  static Verdict Fits() { return {}; }
  // Evicting pods might make room.
  static Verdict Refused(std::string_view reason) { return {reason, true}; }
  // No eviction would help.
  static Verdict Unresolvable(std::string_view reason) { return {reason, false}; }

  bool fits() const { return reason.empty(); }
};

// Each sets one result per node. An error is a fault of the plugin, and its results are then not
// used.
using FilterStage = std::function<absl::Status(NodeSpan, std::span<Verdict>)>;
using ScoreStage = std::function<absl::Status(NodeSpan, std::span<int64_t>)>;

// What a plugin will do for one pod. The stages capture whatever Prepare worked out, and may point
// into the pod and the cluster, which do not change while they live. Leave unset a stage that has
// nothing to say.
struct Stages {
  FilterStage filter;
  ScoreStage score;    // 0 to kMaxScore. Sees the nodes that passed every filter; starts at 0.
  Labels annotations;  // Put on the pod when it is bound.

  // The rest serve the offline commands.
  // Every check that a refused node fails. Without it, the verdict's reason is all that is said.
  std::function<Findings(const NodeInfo&)> explain;
  // For a pod that fits nowhere: sentences about the cluster as a whole.
  std::function<std::vector<std::string>()> notes;
  // How many copies of the pod the filter would let onto a node that passed. Leave it unset if that
  // depends on the copies on other nodes; they are then placed one by one.
  std::function<int64_t(const NodeInfo&)> room;

  // Promises that the stage's result for a node follows from the pod's spec, the Node objects and
  // the pods on that one node. A simulation then reuses it for the next pod with that spec.
  bool filter_is_local = false;
  bool score_is_local = false;
};

struct CycleInput {
  const Pod& pod;  // It is on no node of `cluster`, even if it has a booking.
  const ClusterState& cluster;
  // In a rehearsal of preemption, the pods that have been taken out of `cluster`.
  std::span<const Placement> evicted;
};

struct AnnotationPatch {
  ObjectKey pod;
  std::string if_version;  // The write is refused if the pod has changed since.
  Labels annotations;
};

// A plugin holds its arguments and nothing else; counters go in a Tracker. It does no I/O.
class Plugin {
 public:
  virtual ~Plugin() = default;

  virtual absl::StatusOr<Stages> Prepare(const CycleInput& input) const = 0;

  // Called a moment after `pod`, or a pod of its owner, came, went or changed. Returns the
  // annotations that are out of date.
  virtual std::vector<AnnotationPatch> Upkeep(const Pod& /*pod*/,
                                              const ClusterState& /*cluster*/) const {
    return {};
  }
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

// The room of a filter that takes no notice of other pods.
inline int64_t AnyNumber(const NodeInfo& /*node*/) { return kMaxAmount; }

// Scales figures that are not negative so that the highest becomes kMaxScore.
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
        ASSIGN_OR_RETURN(scores[i], Score(pod, *nodes[i]));
      }
      return absl::OkStatus();
    }};
  }
};

}  // namespace berth
