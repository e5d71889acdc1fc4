#include <deque>
#include <limits>

#include "base/text.h"
#include "kube/model/describe.h"
#include "plugins/api/registry.h"
#include "plugins/stock/selector_findings.h"
#include "proto/stock_args.pb.h"

namespace berth {
namespace {

using AffinityArgs = v1::NodeAffinityArgs;

absl::Status AddRequirements(
    const google::protobuf::RepeatedPtrField<AffinityArgs::Requirement>& messages,
    std::vector<Requirement>& requirements) {
  for (const AffinityArgs::Requirement& message : messages) {
    if (message.key().empty()) return Invalid("addedAffinity: a requirement has no key");
    requirements.push_back({Symbol(message.key()), static_cast<Operator>(message.operator_()),
                            std::vector<Symbol>(message.values().begin(), message.values().end())});
  }
  return absl::OkStatus();
}

absl::StatusOr<NodeSelectorTerm> TermFrom(const AffinityArgs::Term& message) {
  NodeSelectorTerm term;
  BERTH_RETURN_IF_ERROR(AddRequirements(message.match_expressions(), term.labels.requirements));
  BERTH_RETURN_IF_ERROR(AddRequirements(message.match_fields(), term.names));
  return term;
}

// The summed weights of the preferences that each node meets, worked out when it is first asked.
class PreferenceWeights {
 public:
  PreferenceWeights(std::vector<NodePreference> preferences, size_t node_slots)
      : preferences_(std::move(preferences)), sums_(node_slots, kUnknown) {}

  const std::vector<NodePreference>& preferences() const { return preferences_; }

  int64_t On(const NodeInfo& node) {
    int64_t& sum = sums_[node.index()];
    if (sum != kUnknown) return sum;
    sum = 0;
    for (const auto& [weight, term] : preferences_) {
      if (term.Matches(node.name(), node.labels())) sum += weight;
    }
    return sum;
  }

 private:
  static constexpr int64_t kUnknown = std::numeric_limits<int64_t>::min();

  std::vector<NodePreference> preferences_;
  std::vector<int64_t> sums_;  // By node index.
};

// Those of the last pods, kept until a node comes, goes or is relabelled.
class RecentPreferences final : public Tracker {
 public:
  explicit RecentPreferences(const ClusterView& cluster) : cluster_(cluster) {}

  std::shared_ptr<PreferenceWeights> For(std::vector<NodePreference> preferences) const {
    constexpr size_t kMaxKept = 32;
    for (const auto& known : kept_) {
      if (known->preferences() == preferences) return known;
    }
    if (kept_.size() == kMaxKept) kept_.pop_back();
    return kept_.emplace_front(
        std::make_shared<PreferenceWeights>(std::move(preferences), cluster_.node_slots()));
  }

  void ObjectChanged(Kind kind, const Object* before, const Object* after) override {
    if (kind == Kind::kNode &&
        (before == nullptr || after == nullptr || before->labels != after->labels))
      kept_.clear();
  }

 private:
  const ClusterView& cluster_;
  mutable std::deque<std::shared_ptr<PreferenceWeights>> kept_;
};

class NodeAffinity final : public Plugin {
 public:
  static absl::StatusOr<std::unique_ptr<Plugin>> Create(const AffinityArgs& args) {
    auto plugin = std::make_unique<NodeAffinity>();
    const AffinityArgs::Affinity& added = args.added_affinity();
    for (const auto& message : added.required().node_selector_terms()) {
      BERTH_ASSIGN_OR_RETURN(NodeSelectorTerm term, TermFrom(message));
      plugin->required_.terms.push_back(std::move(term));
    }
    for (const auto& message : added.preferred()) {
      if (message.weight() < 1 || message.weight() > 100)
        return Invalid("addedAffinity: a weight must be from 1 to 100");
      BERTH_ASSIGN_OR_RETURN(NodeSelectorTerm term, TermFrom(message.preference()));
      plugin->preferred_.push_back({message.weight(), std::move(term)});
    }
    return plugin;
  }

  absl::StatusOr<Stages> Prepare(const CycleInput& input) const override {
    const Pod& pod = input.pod;
    Stages stages = WithoutPodState({});
    if (!pod.node_selector.requirements.empty() || pod.required_node_affinity ||
        !required_.terms.empty()) {
      stages.filter = EachNode([this, &pod](const NodeInfo& node) {
        return ProfileAllows(node) && pod.Selects(node.node())
                   ? Verdict::Fits()
                   : Verdict::Unresolvable("the node selector or affinity does not match");
      });
      stages.explain = [this, input](const NodeInfo& node) {
        Findings findings = ExplainNodeSelection(input, node);
        if (ProfileAllows(node)) return findings;
        const std::string text = "the profile's addedAffinity wants " + Describe(required_);
        findings.push_back({text, text});
        return findings;
      };
      stages.room = AnyNumber;
      stages.filter_is_local = true;
    }
    if (pod.node_preferences.empty() && preferred_.empty()) return stages;
    std::vector<NodePreference> preferences = pod.node_preferences;
    preferences.insert(preferences.end(), preferred_.begin(), preferred_.end());
    const auto weights = input.cluster.Track<RecentPreferences>().For(std::move(preferences));
    stages.score = [weights](NodeSpan nodes, std::span<int64_t> scores) {
      for (size_t i = 0; i < nodes.size(); ++i) scores[i] = weights->On(*nodes[i]);
      ScaleToHighest(scores);
      return absl::OkStatus();
    };
    stages.classify = [weights](const NodeInfo& node, NodeClass& node_class) {
      node_class.push_back(weights->On(node));
    };
    return stages;
  }

 private:
  bool ProfileAllows(const NodeInfo& node) const {
    return required_.terms.empty() || required_.Matches(node.name(), node.labels());
  }

  NodeSelector required_;
  std::vector<NodePreference> preferred_;
};

BERTH_REGISTER_PLUGIN_TYPE("NodeAffinity",
                           PluginType::Taking<AffinityArgs>(NodeAffinity::Create, Origin::kStock));

}  // namespace
}  // namespace berth
