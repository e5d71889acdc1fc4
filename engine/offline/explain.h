#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/offline/fixes.h"
#include "engine/offline/offline_cluster.h"
#include "engine/offline/simulation.h"
#include "engine/preemption.h"

namespace berth {

// Why a bound pod is on its node.
struct PastDecision {
  Symbol node;
  absl::Time at;  // Infinite if it is not known.
  std::optional<DecisionRecord> record;
  std::string why_gone;  // If there is no record.
};

// Why one pod is Pending, and what to change. Plain data: it does not point into the cluster.
struct Explanation {
  PodPtr pod;
  Symbol profile;
  std::optional<PastDecision> past_decision;
  Diagnosis diagnosis;
  std::optional<Preemption> preemption;
  std::vector<Fix> fixes;
  std::vector<std::string> notes;
  bool rejected = false;    // By admission.
  bool unmodelled = false;  // The pod uses something of which Berth cannot say whether it fits.
  std::string_view unmodelled_feature;
  std::optional<std::string> not_judged;  // Says what Berth cannot read, if that is why.
  // What holds it, if that is not a want of nodes: "Kueue, which has not admitted it".
  std::optional<std::string> held_by;

  bool schedulable() const { return diagnosis.feasible > 0; }
};

// Pods that are Pending for the same causes.
struct PodsByCause {
  std::vector<ObjectKey> pods;
  bool schedulable = false;
  std::string summary;
  std::optional<Explanation> explanation;  // Of the first pod, for the largest few groups.
};

// Explains pods one at a time, each as if it were the next to be scheduled.
class Explainer {
 public:
  explicit Explainer(OfflineCluster& offline)
      : offline_(offline),
        profiles_(offline.profiles()),
        cluster_(offline.cluster()),
        budgets_(cluster_) {}

  // For pods that the API server has let in, and that are Pending for the same causes. It explains
  // the first, and proves the fixes for all.
  absl::StatusOr<Explanation> Explain(std::span<const PodPtr> pods);
  // These two admit a pod from a manifest first. A run of pods that are alike is worked out once.
  absl::Status ExplainEach(std::span<const PodPtr> pods,
                           absl::FunctionRef<void(const Pod&, Explanation&)> visit);
  // The largest group first.
  absl::StatusOr<std::vector<PodsByCause>> GroupByCause(std::span<const PodPtr> pods,
                                                        const Progress& progress = {});

 private:
  // With `rejection`, the API server would not have let the pod in; it counts against every node.
  absl::StatusOr<Explanation> FindCauses(PodPtr pod, const std::optional<Reason>& rejection);
  absl::StatusOr<Explanation> AdmitAndFindCauses(const PodPtr& pod);
  // `others` are Pending for the same causes, and admitted.
  void AddFixes(Explanation& explanation, std::span<const PodPtr> others = {});
  std::optional<Preemption> PreemptionFor(const SchedulingUnit& unit);
  std::optional<Fix> RaisePriority(const SchedulingUnit& unit);

  const OfflineCluster& offline_;
  const Profiles& profiles_;
  ClusterState& cluster_;
  const Budgets budgets_;
  std::optional<Quotas> quotas_;  // Made on first need.
};

// The unbound pods in input order; then the bound ones that cannot start, as when the node is gone
// or an image cannot be pulled; then those that admission keeps from existing.
std::vector<PodPtr> PendingPods(OfflineCluster& offline);

}  // namespace berth
