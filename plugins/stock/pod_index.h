#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include "kube/model/cluster_view.h"

// What lets affinity and spread count pods without a scan of them all.
namespace berth {

// The nodes may not exist.
using PodsPerNode = absl::flat_hash_map<const NodeInfo*, int32_t>;

// Of a placed pod: whether it only holds room on the node that preemption is clearing for it.
// A booked pod may be nominated too, but it has no time of scheduling.
inline bool IsNominee(const Pod& pod) {
  return pod.node_name.empty() && !pod.nominated_node.empty() &&
         pod.scheduled_at != absl::InfiniteFuture();
}

// Pods that no selector can tell apart.
struct PodClass {
  Symbol ns;
  Labels labels;
  bool deleting = false;
  bool nominee = false;

  static PodClass Of(const Pod& pod) {
    return {pod.key.ns, pod.labels, pod.deleting, IsNominee(pod)};
  }
  bool operator==(const PodClass&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const PodClass& c) {
    return H::combine(std::move(state), c.ns, c.labels, c.deleting, c.nominee);
  }
};

// Where the placed pods of each class are.
class PodIndex final : public Tracker {
 public:
  explicit PodIndex(const ClusterView& /*cluster*/) {}

  // In every namespace.
  void ForEachMatch(const LabelSelector& selector,
                    absl::FunctionRef<void(const PodClass&, const PodsPerNode&)> visit) const;

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;

 private:
  using Entry = std::pair<const PodClass, PodsPerNode>;

  absl::node_hash_map<PodClass, PodsPerNode> classes_;
  absl::flat_hash_map<Labels::Entry, absl::flat_hash_set<const Entry*>> by_label_;
};

// Where the placed pods that carry each affinity term are.
class TermIndex final : public Tracker {
 public:
  explicit TermIndex(const ClusterView& /*cluster*/) {}

  // The terms whose label selector matches, whatever their namespaces.
  void ForEachMatch(
      const Labels& labels,
      absl::FunctionRef<void(const PodAffinityTerm&, const PodsPerNode&)> visit) const;

  void PodPlaced(const Pod& pod, const NodeInfo& node) override;
  void PodRemoved(const Pod& pod, const NodeInfo& node) override;

 private:
  // By one label that each term demands; an empty one for those that demand none.
  absl::flat_hash_map<Labels::Entry, absl::flat_hash_map<PodAffinityTerm, PodsPerNode>> by_label_;
};

}  // namespace berth
