#include "plugins/stock/affinity_rules.h"

#include <algorithm>

#include "kube/model/describe.h"
#include "kube/model/workload.h"
#include "plugins/stock/term_matches.h"

namespace berth {
namespace {

std::string PodsOf(const PodAffinityTerm& term) {
  return term.selector ? Describe(*term.selector) : "a selector that is not set";
}

std::string DomainName(const Symbol& key, const NodeInfo& node) {
  return key == names::kHostname ? "this node" : fmt::format("{}={}", key, node.labels()[key]);
}

void Relax(const PodAffinityTerm& term, Pod& pod) {
  for (PodAffinityTerm& own : pod.pod_affinity) {
    if (own == term) own.weight = 100;
  }
}

// The running replicas would be replaced from the edited template, so edit them too.
void RelaxInRunningPods(const PodAffinityTerm& term, WhatIf& what_if) {
  std::vector<ObjectKey> keys;
  what_if.cluster().ForEach<Pod>([&](const Pod& pod) {
    if (std::ranges::count(pod.pod_affinity, term) > 0) keys.push_back(pod.key);
  });
  for (const ObjectKey& key : keys) what_if.Edit<Pod>(key, [&](Pod& pod) { Relax(term, pod); });
}

Remedy MakePreferred(const PodAffinityTerm& term, Effort effort, std::string_view how = "") {
  return EditPod(fmt::format("make the pod {}affinity over {} preferred instead of required{}",
                             term.anti ? "anti-" : "", term.topology_key, how),
                 effort, [term](Pod& pod) { Relax(term, pod); });
}

Remedy MakePreferredInAllReplicas(const PodAffinityTerm& term, int64_t domains) {
  Remedy remedy = MakePreferred(
      term, Effort::kRelax,
      fmt::format(", in the running replicas too (there are more replicas than its {})",
                  Count(domains, "domain")));
  remedy.apply = [term](Pod& pod, WhatIf& what_if) {
    Relax(term, pod);
    RelaxInRunningPods(term, what_if);
  };
  return remedy;
}

// Whether a pod on the node, other than a nominee, has the term and a domain to apply it to.
bool IsInForceOn(const NodeInfo& node, const PodAffinityTerm& term) {
  return node.exists() && node.labels().Has(term.topology_key) &&
         std::ranges::any_of(node.pods(), [&](const PodPtr& pod) {
           return !IsNominee(*pod) && std::ranges::count(pod->pod_affinity, term) > 0;
         });
}

}  // namespace

bool CoversNamespace(const PodAffinityTerm& term, const Symbol& ns, const ClusterView& cluster) {
  if (std::ranges::find(term.namespaces, ns) != term.namespaces.end()) return true;
  if (!term.namespace_selector) return false;
  if (const auto* object = cluster.Find<Namespace>({.name = ns})) {
    return term.namespace_selector->Matches(object->labels);
  }
  Labels implied;  // A dump may lack the Namespace.
  implied.Set(names::kNamespaceName, ns);
  return term.namespace_selector->Matches(implied);
}

bool OwnRuleCovers(const PodAffinityTerm& term, const Symbol& ns, const ClusterView& cluster) {
  return (term.namespace_selector && term.namespace_selector->Matches(Labels())) ||
         CoversNamespace(term, ns, cluster);
}

AffinityRules::AffinityRules(const CycleInput& input) : input_(input) {
  const Pod& pod = input.pod;
  const ClusterView& cluster = input.cluster;
  for (const PodAffinityTerm& term : pod.pod_affinity) {
    if (term.required())
      (term.anti ? anti_affinity_ : affinity_).push_back({&term, {cluster, term.topology_key}});
  }
  for (Rule& rule : anti_affinity_)
    rule.pods.AddLabelled(*cluster.Track<TermMatches>().Of({*rule.term}));
  if (!affinity_.empty()) {
    // Only a pod that matches every term counts, for any of them.
    std::vector<PodAffinityTerm> terms(affinity_.size());
    std::ranges::transform(affinity_, terms.begin(), [](const Rule& rule) { return *rule.term; });
    const auto matched = cluster.Track<TermMatches>().Of(std::move(terms));
    bool any = false;
    for (Rule& rule : affinity_) any |= rule.pods.AddLabelled(*matched);
    first_in_series_ = !any && MatchesAllAffinityTerms(pod.key.ns, pod.labels);
  }
  FindExistingAntiAffinity();
}

void AffinityRules::FindExistingAntiAffinity() {
  const ClusterView& cluster = input_.cluster;
  // kube-scheduler skips the filter, and so the nominees' rules, unless another rule calls for it.
  bool filter_runs =
      !affinity_.empty() || !anti_affinity_.empty() ||
      std::ranges::any_of(input_.evicted, [&](const PlacedPod& victim) {
        return std::ranges::any_of(victim.pod->pod_affinity, [&](const PodAffinityTerm& term) {
          return ExcludesIncomingPod(term) && victim.node->labels().Has(term.topology_key);
        });
      });
  const auto add_theirs = [&](const PodAffinityTerm& term, const PodsPerNode& pods) {
    if (!ExcludesIncomingPod(term)) return;
    existing_anti_affinity_.push_back({&term, {cluster, term.topology_key}});
    existing_anti_affinity_.back().pods.AddLabelled(pods);
    filter_runs = filter_runs || std::ranges::any_of(pods, [&](const auto& entry) {
                    return IsInForceOn(*entry.first, term);
                  });
  };
  cluster.Track<TermIndex>().ForEachMatch(input_.pod.labels, add_theirs);
  if (!filter_runs) existing_anti_affinity_.clear();
}

bool AffinityRules::ExcludesIncomingPod(const PodAffinityTerm& theirs) const {
  return theirs.anti && theirs.required() && theirs.selector &&
         theirs.selector->Matches(input_.pod.labels) &&
         CoversNamespace(theirs, input_.pod.key.ns, input_.cluster);
}

bool AffinityRules::Matches(const PodAffinityTerm& term, const Symbol& ns,
                            const Labels& labels) const {
  return term.selector && term.selector->Matches(labels) && OwnRuleCovers(term, ns, input_.cluster);
}

bool AffinityRules::MatchesAllAffinityTerms(const Symbol& ns, const Labels& labels) const {
  return std::ranges::all_of(affinity_,
                             [&](const Rule& rule) { return Matches(*rule.term, ns, labels); });
}

bool AffinityRules::IsUnmet(const Rule& wanted, const NodeInfo& node) const {
  return !wanted.pods.HasLabel(node) || (wanted.pods[node] == 0 && !first_in_series_);
}

Verdict AffinityRules::Check(const NodeInfo& node) const {
  const auto occupied = [&](const Rule& rule) { return rule.pods[node] > 0; };
  if (std::ranges::any_of(affinity_, [&](const Rule& rule) { return IsUnmet(rule, node); })) {
    return Verdict::Unresolvable("pod affinity is not met");
  }
  if (std::ranges::any_of(anti_affinity_, occupied))
    return Verdict::Refused("pod anti-affinity is not met");
  if (std::ranges::any_of(existing_anti_affinity_, occupied))
    return Verdict::Refused("another pod's anti-affinity is not met");
  return Verdict::Fits();
}

void AffinityRules::Classify(const NodeInfo& node, NodeClass& node_class) const {
  for (const std::vector<Rule>* rules : {&affinity_, &anti_affinity_, &existing_anti_affinity_}) {
    for (const Rule& rule : *rules) rule.pods.Classify(node, node_class);
  }
}

std::optional<int64_t> AffinityRules::FilledDomains(const Rule& anti_affinity) const {
  const Pod& pod = input_.pod;
  absl::flat_hash_set<DomainId> domains;
  for (const NodeInfo* info : input_.cluster.nodes()) {
    const Node& node = info->node();
    if (!pod.MayUse(node)) continue;
    if (anti_affinity.pods[*info] == 0) return std::nullopt;
    domains.insert(anti_affinity.pods.DomainOf(*info));
  }
  if (domains.empty() || !Matches(*anti_affinity.term, pod.key.ns, pod.labels)) return std::nullopt;
  return domains.size();
}

Remedies AffinityRules::MoveOut(const Rule& rule, const NodeInfo& node,
                                absl::FunctionRef<bool(const Pod&)> conflicts) const {
  for (const NodeInfo* other : input_.cluster.nodes()) {
    if (rule.pods.DomainOf(*other) != rule.pods.DomainOf(node)) continue;
    for (const PodPtr& pod : other->pods()) {
      if (MayMove(*pod, input_.pod) && conflicts(*pod)) return {MoveAway(*pod, *other)};
    }
  }
  return {};
}

Finding AffinityRules::AffinityFinding(const Rule& rule, const NodeInfo& node) {
  const PodAffinityTerm& term = *rule.term;
  const std::string cause = fmt::format("pod affinity wants a pod with {} in the same {}",
                                        PodsOf(term), term.topology_key);
  return {cause,
          rule.pods.HasLabel(node)
              ? fmt::format("{}; {} has none", cause, DomainName(term.topology_key, node))
              : cause + "; the node has no such label",
          1, [&term, &node] {
            Remedies remedies{MakePreferred(term, Effort::kGiveUp)};
            const Symbol key = node.labels().Has(term.topology_key)
                                   ? Symbol()
                                   : NearMissKey(term.topology_key, node.labels());
            if (key.empty()) return remedies;
            remedies.push_back(
                EditPod(fmt::format(R"(change the pod affinity's topologyKey "{}" to "{}")",
                                    term.topology_key, key),
                        Effort::kTypo, [term, key](Pod& pod) {
                          for (PodAffinityTerm& own : pod.pod_affinity) {
                            if (own == term) own.topology_key = key;
                          }
                        }));
            return remedies;
          }};
}

Finding AffinityRules::AntiAffinityFinding(const Rule& rule, const NodeInfo& node) const {
  const PodAffinityTerm& term = *rule.term;
  const std::string cause = fmt::format("pod anti-affinity avoids pods with {} in the same {}",
                                        PodsOf(term), term.topology_key);
  return {cause,
          fmt::format("{}; {} has {}", cause, DomainName(term.topology_key, node), rule.pods[node]),
          1, [this, &rule, &term, &node] {
            if (const std::optional<int64_t> domains = FilledDomains(rule)) {
              return Remedies{MakePreferredInAllReplicas(term, *domains)};
            }
            Remedies remedies = MoveOut(
                rule, node, [&](const Pod& pod) { return Matches(term, pod.key.ns, pod.labels); });
            remedies.push_back(MakePreferred(term, Effort::kGiveUp));
            return remedies;
          }};
}

Finding AffinityRules::ExistingAntiAffinityFinding(const Rule& rule, const NodeInfo& node) const {
  const PodAffinityTerm& term = *rule.term;
  const std::string cause =
      fmt::format("another pod's anti-affinity keeps pods with {} out of its {}", PodsOf(term),
                  term.topology_key);
  return {cause,
          fmt::format("{}; {} has {}", cause, DomainName(term.topology_key, node),
                      Count(rule.pods[node], "such pod")),
          1, [this, &rule, &term, &node] {
            const auto carries = [term](const Pod& pod) {
              return std::ranges::count(pod.pod_affinity, term) > 0;
            };
            Remedies remedies = MoveOut(rule, node, carries);
            remedies.push_back({fmt::format("recreate the running pods with their anti-affinity to "
                                            "{} preferred instead of required",
                                            PodsOf(term)),
                                Effort::kGiveUp, [term](Pod&, WhatIf& what_if) {
                                  RelaxInRunningPods(term, what_if);
                                }});
            return remedies;
          }};
}

Findings AffinityRules::Explain(const NodeInfo& node) const {
  Findings findings;
  for (const Rule& rule : affinity_) {
    if (IsUnmet(rule, node)) findings.push_back(AffinityFinding(rule, node));
  }
  for (const Rule& rule : anti_affinity_) {
    if (rule.pods[node] > 0) findings.push_back(AntiAffinityFinding(rule, node));
  }
  const auto first_of_theirs = std::ssize(findings);
  for (const Rule& rule : existing_anti_affinity_) {
    // Replicas share their rule, so it is reported once.
    const auto same = [&](const Rule& own) {
      return *own.term == *rule.term && own.pods[node] > 0;
    };
    if (rule.pods[node] > 0 && std::ranges::none_of(anti_affinity_, same))
      findings.push_back(ExistingAntiAffinityFinding(rule, node));
  }
  std::ranges::sort(findings.begin() + first_of_theirs, findings.end(), {}, &Finding::cause);
  return findings;
}

std::vector<std::string> AffinityRules::Notes() const {
  std::vector<std::string> notes;
  for (const Rule& rule : anti_affinity_) {
    const std::optional<int64_t> domains = FilledDomains(rule);
    if (!domains) continue;
    notes.push_back(
        fmt::format("There are more replicas than domains: the required anti-affinity allows one "
                    "for each {}, and the pod can use {}.",
                    rule.term->topology_key, *domains));
  }
  return notes;
}

}  // namespace berth
