#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "plugins/stock/domain_counts.h"

namespace berth {

// What a topology spread constraint needs of the cluster, kept so that the next pod with that
// constraint does not go through the nodes again.
class SpreadIndex final : public Tracker {
 public:
  // The nodes that take part in a constraint.
  struct Scope {
    std::vector<uint8_t> has_keys;  // By NodeIndex: it has the labels that are required.
    std::vector<uint8_t> included;  // By NodeIndex: and the node inclusion policies let it in.
    std::vector<uint8_t> eligible;  // By domain: it has such a node.
    int64_t domains = 0;            // That are eligible.
  };
  using ScopePtr = std::shared_ptr<const Scope>;

  explicit SpreadIndex(const ClusterView& cluster) : cluster_(cluster) {}

  ScopePtr ScopeOf(const Pod& pod, const SpreadConstraint& constraint,
                   std::vector<Symbol> required_keys) const;
  // The pods that the selector counts: by domain on the scope's nodes, or without a scope, by
  // NodeIndex on all nodes.
  std::vector<int64_t> Count(const Symbol& ns, const SpreadConstraint& constraint,
                             const ScopePtr& scope) const;

  // kube-scheduler's count leaves out terminating pods, and all pods under an empty selector. Yet
  // it adds every nominee that matches, and subtracts every victim.
  static bool Counts(const LabelSelector& selector, bool deleting) {
    return !deleting && !selector.requirements.empty();
  }

  void PodPlaced(const Pod& pod, const NodeInfo& node) override { Update(pod, node, 1); }
  void PodRemoved(const Pod& pod, const NodeInfo& node) override { Update(pod, node, -1); }
  void ObjectChanged(Kind kind, const Object* before, const Object* after) override;

 private:
  struct ScopeKey {
    Symbol topology_key;
    std::vector<Symbol> required_keys;
    // Each is empty or unset if the constraint does not honour it.
    LabelSelector node_selector;
    std::optional<NodeSelector> node_affinity;
    std::optional<std::vector<Toleration>> tolerations;

    bool operator==(const ScopeKey&) const = default;
  };
  struct Tally {
    Symbol ns;
    LabelSelector selector;
    ScopePtr scope;
    std::shared_ptr<const DomainTree> tree;
    std::vector<int64_t> pods;

    void Add(const NodeInfo& node, int64_t change);
  };

  void Update(const Pod& pod, const NodeInfo& node, int64_t change);

  const ClusterView& cluster_;
  mutable std::deque<std::pair<ScopeKey, ScopePtr>> scopes_;
  mutable std::deque<Tally> tallies_;
};

}  // namespace berth
