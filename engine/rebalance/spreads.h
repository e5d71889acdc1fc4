#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "engine/offline/profiles.h"
#include "engine/offline/replicas.h"
#include "engine/rebalance/spread_rules.h"

// How each workload's pods lie over the domains in which they could run.
namespace berth::rebalance {

// The values of one label that some node has which a pod may use.
struct Domains {
  static constexpr int32_t kNone = -1;

  std::vector<int32_t> of_node;  // By NodeIndex.
  std::vector<Symbol> names;
};

// One workload under one rule. Its unevenness is the sum, over all pairs of domains, of how far
// their difference exceeds the skew that is allowed. No goal raises it, which is why runs cannot
// loop.
class Distribution {
 public:
  Distribution(SpreadRule rule, const Domains& domains, std::span<const PlacedPod> pods);

  const SpreadRule& rule() const { return rule_; }
  size_t size() const { return domains_->names.size(); }
  int32_t DomainOf(const NodeInfo& node) const { return domains_->of_node[node.index()]; }
  // In the node's domain; Domains::kNone if it is in none.
  int64_t PodsAround(const NodeInfo& node) const;
  // How many domains have each number of pods.
  const std::map<int64_t, int64_t>& histogram() const { return histogram_; }

  bool IsUneven() const;
  // What a move between two domains with so many pods adds to the unevenness.
  int64_t ChangeOf(int64_t from, int64_t to) const;
  int64_t ChangeOf(const NodeInfo& from, const NodeInfo& to) const;
  void Add(const NodeInfo& node, int64_t pods);

  // "zone a=6 b=0 c=0", or for many domains, "0 to 6 pods for each hostname".
  std::string Describe() const;

 private:
  int64_t Excess(int64_t a, int64_t b) const;

  SpreadRule rule_;
  const Domains* domains_;
  int64_t half_;
  absl::flat_hash_map<int32_t, int64_t> pods_;  // By domain.
  std::map<int64_t, int64_t> histogram_;
};

class Spreads {
 public:
  struct OfWorkload {
    std::vector<Symbol> pods;          // UIDs.
    std::vector<Distribution> levels;  // The fewest domains first.

    // The first level that is uneven, other than a nested one. Null if there is none.
    const Distribution* Skewed() const;
  };

  // Without `profiles`, the defaults are kube-scheduler's. The nodes must not change afterwards.
  Spreads(const ClusterView& cluster, const Profiles* profiles);

  // Those that have a rule and two pods or more. A label berth.dev/group makes a workload too.
  const std::map<WorkloadId, OfWorkload>& all() const { return workloads_; }
  std::span<const Distribution> LevelsOf(const Pod& pod) const;
  void Move(const Pod& pod, const NodeInfo& from, const NodeInfo& to);

 private:
  // Pods that may use the same nodes.
  struct Reach {
    PodPtr pod;
    std::map<Symbol, Domains> by_key;
  };

  const Domains& DomainsOf(const PodPtr& pod, const Symbol& key);

  const ClusterView& cluster_;
  std::deque<Reach> reaches_;
  std::map<WorkloadId, OfWorkload> workloads_;
  absl::flat_hash_map<Symbol, OfWorkload*> by_uid_;
};

// The pods that keep a node in use, by workload. A pod without a controller is left out.
// Workloads whose rules for spreading are the same, and select both, count as one.
std::map<WorkloadId, std::vector<PlacedPod>> PlacedByWorkload(const ClusterView& cluster);

}  // namespace berth::rebalance
