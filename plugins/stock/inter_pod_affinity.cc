#include <algorithm>

#include "plugins/api/registry.h"
#include "plugins/stock/affinity_rules.h"
#include "plugins/stock/term_matches.h"
#include "proto/stock_args.pb.h"

namespace berth {
namespace {

// The summed weights of the matching terms, for each topology key and domain.
class TopologyScores {
 public:
  explicit TopologyScores(const ClusterView& cluster) : cluster_(cluster) {}

  void Add(const PodAffinityTerm& term, int64_t weight, const PodsPerNode& pods) {
    auto found = std::ranges::find(by_key_, term.topology_key, &DomainCounts::key);
    DomainCounts& sums =
        found != by_key_.end() ? *found : by_key_.emplace_back(cluster_, term.topology_key);
    any_ |= sums.AddLabelled(pods, term.anti ? -weight : weight);
  }

  bool any() const { return any_; }

  void Classify(const NodeInfo& node, NodeClass& node_class) const {
    for (const DomainCounts& sums : by_key_) sums.Classify(node, node_class);
  }

  absl::Status operator()(NodeSpan nodes, std::span<int64_t> scores) const {
    for (const DomainCounts& sums : by_key_) {
      for (size_t i = 0; i < nodes.size(); ++i) scores[i] += sums[*nodes[i]];
    }
    const auto [least, most] = std::ranges::minmax(scores);
    const auto range = static_cast<double>(std::max<int64_t>(most - least, 1));
    for (int64_t& score : scores) {
      score = static_cast<int64_t>(kMaxScore * (static_cast<double>(score - least) / range));
    }
    return absl::OkStatus();
  }

 private:
  const ClusterView& cluster_;
  std::vector<DomainCounts> by_key_;
  bool any_ = false;
};

// Whether a required term of either pod selects the other's labels, in any namespace.
bool HaveRequiredTermBetween(const Pod& a, const Pod& b) {
  const auto selects = [](const Pod& owner, const Pod& target) {
    return std::ranges::any_of(owner.pod_affinity, [&](const PodAffinityTerm& term) {
      return term.required() && term.selector && term.selector->Matches(target.labels);
    });
  };
  return selects(a, b) || selects(b, a);
}

// Anti-affinity over hostnames refuses only the other pod's own node, if no two nodes share one.
bool ReachesOtherNodes(std::span<const PodAffinityTerm> terms, const Labels& of_other,
                       bool unique_hostnames) {
  return std::ranges::any_of(terms, [&](const PodAffinityTerm& term) {
    return term.required() && term.selector && term.selector->Matches(of_other) &&
           !(term.anti && term.topology_key == names::kHostname && unique_hostnames);
  });
}

std::function<bool(const Pod&)> DependsOn(const CycleInput& input) {
  const bool unique = input.cluster.Track<DomainTrees>().For({names::kHostname})->SeparatesNodes();
  return [unique, terms = input.pod.pod_affinity, labels = input.pod.labels](const Pod& other) {
    const auto is_against_it = [&](const PodAffinityTerm& term) {
      return term.anti && ReachesOtherNodes({&term, 1}, labels, unique);
    };
    return ReachesOtherNodes(terms, other.labels, unique) ||
           std::ranges::any_of(other.pod_affinity, is_against_it);
  };
}

class InterPodAffinity final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const v1::InterPodAffinityArgs& args) {
    auto plugin = std::make_unique<InterPodAffinity>();
    if (args.has_hard_pod_affinity_weight()) plugin->hard_weight_ = args.hard_pod_affinity_weight();
    if (plugin->hard_weight_ < 0 || plugin->hard_weight_ > 100) {
      return Invalid("hardPodAffinityWeight: must be from 0 to 100");
    }
    plugin->needs_own_preference_ = args.ignore_preferred_terms_of_existing_pods();
    return plugin;
  }

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    Stages stages;
    stages.add_pod = stages.remove_pod = [input](const Pod& other, const NodeInfo&) {
      return !HaveRequiredTermBetween(input.pod, other);
    };
    if (input.wants_hints) stages.depends_on = DependsOn(input);
    std::shared_ptr<const AffinityRules> rules;
    if (AffinityRules found(input); !found.empty()) {
      rules = std::make_shared<const AffinityRules>(std::move(found));
      stages.filter = EachNode([rules](const NodeInfo& node) { return rules->Check(node); });
      stages.explain = [rules](const NodeInfo& node) { return rules->Explain(node); };
      stages.notes = [rules] { return rules->Notes(); };
      const bool only_theirs =
          std::ranges::none_of(input.pod.pod_affinity, &PodAffinityTerm::required);
      if (only_theirs) stages.room = AnyNumber;
    }
    std::shared_ptr<const TopologyScores> preferences;
    if (TopologyScores found = ScoresFor(input.pod, input.cluster); found.any()) {
      preferences = std::make_shared<const TopologyScores>(std::move(found));
      stages.score = [preferences](NodeSpan nodes, std::span<int64_t> scores) {
        return (*preferences)(nodes, scores);
      };
    }
    if (!rules && !preferences) return stages;
    stages.classify = [rules, preferences](const NodeInfo& node, NodeClass& node_class) {
      if (rules) rules->Classify(node, node_class);
      if (preferences) preferences->Classify(node, node_class);
    };
    return stages;
  }

  bool LimitsGroupRoom() const override { return true; }

 private:
  TopologyScores ScoresFor(const Pod& pod, const ClusterView& cluster) const {
    TopologyScores topology_scores(cluster);
    if (needs_own_preference_ && std::ranges::all_of(pod.pod_affinity, &PodAffinityTerm::required))
      return topology_scores;
    for (const PodAffinityTerm& term : pod.pod_affinity) {
      if (!term.required())
        topology_scores.Add(term, term.weight, *cluster.Track<TermMatches>().Of({term}));
    }
    cluster.Track<TermIndex>().ForEachMatch(
        pod.labels, [&](const PodAffinityTerm& term, const PodsPerNode& pods) {
          const int64_t weight = term.required() && !term.anti ? hard_weight_ : term.weight;
          if (weight > 0 && CoversNamespace(term, pod.key.ns, cluster))
            topology_scores.Add(term, weight, pods);
        });
    return topology_scores;
  }

  int64_t hard_weight_ = 1;
  bool needs_own_preference_ = false;
};

BERTH_REGISTER_PLUGIN_TYPE("InterPodAffinity",
                           PluginType::Taking<v1::InterPodAffinityArgs>(InterPodAffinity::Create,
                                                                        Origin::kStock));

}  // namespace
}  // namespace berth
