#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "engine/offline/offline_cluster.h"
#include "engine/offline/quotas.h"
#include "kube/model/budgets.h"

// Which pods may be evicted so that their replacements run elsewhere.
namespace berth::rebalance {

struct MoveRules {
  Symbol ns;  // If set, only its pods move.
  bool delete_emptydir_data = false;
  bool label_works = true;  // The webhook for namespaces' labels is installed.
  // Pods of default-scheduler move too, as they could once their namespace is labelled.
  bool as_if_switched = false;
};

inline constexpr std::string_view kAsksForMore =
    "its replacement would ask for more, or have other rules";

// The reasons that the pod alone shows. Empty if there is none.
std::string_view WhyPodStays(const Pod& pod, const MoveRules& rules);

std::string_view WhyNodeKeepsItsPods(const Node& node);
// False for a node that no autoscaler would remove.
bool MayBeFreed(const Node& node);

// Of a pod that keeps its node in use: not a DaemonSet's, a static or a terminating one.
inline bool OccupiesNode(const Pod& pod) { return !pod.BelongsToNode() && !pod.deleting; }
inline bool IsInUse(const NodeInfo& node) {
  return std::ranges::any_of(node.pods(), [](const PodPtr& pod) { return OccupiesNode(*pod); });
}

class Movable {
 public:
  struct Staying {
    std::string_view reason;
    int64_t pods = 0;
    ObjectKey example;  // The first by name.
  };

  Movable(const OfflineCluster& offline, MoveRules rules);

  // For a placed pod. Empty if it may move. The first answer for a UID stands.
  std::string_view WhyStays(const Pod& pod);
  bool Allows(const Pod& pod) { return WhyStays(pod).empty(); }
  // Of the pods that have been asked about, the commonest reason first.
  std::vector<Staying> Summary() const;

 private:
  // What the pods of one controller share.
  struct Siblings {
    std::string_view why_stay;
    std::optional<Pod> made;       // The template as it would be admitted, if it is known.
    std::optional<Labels> labels;  // For which the next was worked out.
    std::string_view why_selected_stay;
  };

  std::string_view Decide(const Pod& pod);
  std::string_view WhyNotSteered(const Pod& pod) const;
  std::string_view WhyNoReplacement(const Pod& pod, std::optional<Pod>& made) const;
  std::string_view WhyUnsteady(const Pod& pod) const;
  std::string_view WhyTiedToNode(const Pod& pod) const;
  std::string_view WhySelectedStay(const Pod& pod) const;

  const OfflineCluster& offline_;
  const ClusterState& cluster_;
  const MoveRules rules_;
  const Budgets budgets_;
  const Quotas quotas_;
  std::vector<std::pair<PodAffinityTerm, PodPtr>>
      required_affinity_;  // Each with a pod that has it.
  // By the UID of an owner of ReplicaSets, such as an Argo Rollout: those that ask for pods.
  absl::flat_hash_map<Symbol, int> active_sets_;
  absl::flat_hash_map<ObjectKey, Siblings> by_controller_;
  absl::flat_hash_map<Symbol, std::string_view> by_uid_;
  absl::flat_hash_map<std::string_view, Staying> staying_;
};

}  // namespace berth::rebalance
