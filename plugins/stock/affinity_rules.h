#pragma once

#include <string>
#include <vector>

#include "plugins/api/plugin.h"
#include "plugins/stock/domain_counts.h"

namespace berth {

bool CoversNamespace(const PodAffinityTerm& term, const Symbol& ns, const ClusterView& cluster);
// For a term of the arriving pod, whose namespaceSelector kube-scheduler 1.34 also tries on no
// labels at all. So one made only of NotIn and DoesNotExist covers every namespace.
bool OwnRuleCovers(const PodAffinityTerm& term, const Symbol& ns, const ClusterView& cluster);

// The required affinity and anti-affinity between one pod and those placed, in both directions:
// the filter half of InterPodAffinity.
class AffinityRules {
 public:
  explicit AffinityRules(const CycleInput& input);

  bool empty() const {
    return affinity_.empty() && anti_affinity_.empty() && existing_anti_affinity_.empty();
  }
  Verdict Check(const NodeInfo& node) const;
  void Classify(const NodeInfo& node, NodeClass& node_class) const;
  Findings Explain(const NodeInfo& node) const;
  std::vector<std::string> Notes() const;

 private:
  struct Rule {
    const PodAffinityTerm* term;
    DomainCounts pods;
  };

  bool Matches(const PodAffinityTerm& term, const Symbol& ns, const Labels& labels) const;
  void FindExistingAntiAffinity();
  bool ExcludesIncomingPod(const PodAffinityTerm& theirs) const;
  bool MatchesAllAffinityTerms(const Symbol& ns, const Labels& labels) const;
  bool IsUnmet(const Rule& wanted, const NodeInfo& node) const;
  // How many domains the pod could use, if every one of them holds a pod that it must avoid.
  std::optional<int64_t> FilledDomains(const Rule& anti_affinity) const;
  Remedies MoveOut(const Rule& rule, const NodeInfo& node,
                   absl::FunctionRef<bool(const Pod&)> conflicts) const;
  static Finding AffinityFinding(const Rule& rule, const NodeInfo& node);
  Finding AntiAffinityFinding(const Rule& rule, const NodeInfo& node) const;
  Finding ExistingAntiAffinityFinding(const Rule& rule, const NodeInfo& node) const;

  const CycleInput input_;
  std::vector<Rule> affinity_;                // The pods that it must be near.
  std::vector<Rule> anti_affinity_;           // Those that it must avoid.
  std::vector<Rule> existing_anti_affinity_;  // Those that must avoid it.
  bool first_in_series_ = false;
};

}  // namespace berth
