#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "kube/model/cluster_state.h"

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

// Each sets one result per node. An error is a fault of the plugin, and fails the whole cycle.
using FilterStage = std::function<absl::Status(NodeSpan, std::span<Verdict>)>;
using ScoreStage = std::function<absl::Status(NodeSpan, std::span<int64_t>)>;

// What a plugin will do for one pod. The stages capture whatever Prepare worked out, and may point
// into the pod and the cluster, which do not change while they live. Leave unset a stage that has
// nothing to say.
struct Stages {
  FilterStage filter;
  ScoreStage score;    // 0 to kMaxScore. Sees the nodes that passed every filter.
  Labels annotations;  // Put on the pod when it is bound.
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

// For a pod that can run nowhere as it is.
inline Stages RefuseEverywhere(std::string reason) {
  return {.filter = EachNode([reason = std::move(reason)](const NodeInfo&) {
            return Verdict::Unresolvable(reason);
          })};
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
