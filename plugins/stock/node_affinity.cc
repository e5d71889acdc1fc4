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

int64_t WeightMet(std::span<const NodePreference> preferences, const NodeInfo& node) {
  int64_t sum = 0;
  for (const auto& [weight, term] : preferences) {
    if (term.Matches(node.name(), node.labels())) sum += weight;
  }
  return sum;
}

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
    stages.score = [this, &pod](NodeSpan nodes, std::span<int64_t> scores) {
      for (size_t i = 0; i < nodes.size(); ++i) {
        scores[i] = WeightMet(pod.node_preferences, *nodes[i]) + WeightMet(preferred_, *nodes[i]);
      }
      ScaleToHighest(scores);
      return absl::OkStatus();
    };
    stages.classify = [this, &pod](const NodeInfo& node, NodeClass& node_class) {
      node_class.push_back(WeightMet(pod.node_preferences, node) + WeightMet(preferred_, node));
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
